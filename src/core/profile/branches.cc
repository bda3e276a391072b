#include "core/profile/branches.h"

#include <algorithm>
#include <map>
#include <set>
#include <string_view>

namespace opmeter {
namespace {

using Names = std::set<std::string_view>;
constexpr auto kNone = std::string_view::npos;

std::string_view Parent(std::string_view name) {
  const std::size_t slash = name.rfind('/');
  return name.substr(0, slash == kNone ? 0 : slash);
}

// The scopes of the operators of one type. Both "cond/Merge" and "cond/output/_6" (from a lowered
// If) give "cond".
Names ScopesOf(const Profile& profile, std::string_view type) {
  Names scopes;
  for (const Operator& op : profile.operators) {
    if (op.type != type) continue;
    const std::string_view scope = Parent(op.name);
    scopes.insert(op.name.compare(scope.size(), 2, "/_") == 0 ? Parent(scope) : scope);
  }
  return scopes;
}

// The conds that both ran, and the loops that `other` left without a turn.
Names SkippableScopes(const Profile& profile, const Profile& other) {
  const Names theirs = ScopesOf(other, "Merge");
  const Names turned = ScopesOf(other, "NextIteration");
  Names scopes = ScopesOf(profile, "Merge");
  std::erase_if(scopes,
                [&](auto scope) { return !theirs.contains(scope) || turned.contains(scope); });
  return scopes;
}

bool IsInScope(std::string_view name, const Names& scopes) {
  // The optimiser puts this before the names of the nodes that it makes.
  constexpr std::string_view kFolded = "ConstantFolding/";
  if (name.starts_with(kFolded)) name.remove_prefix(kFolded.size());
  while (!(name = Parent(name)).empty()) {
    if (scopes.contains(name)) return true;
  }
  return false;
}

// Control flow that was not lowered to Switch and Merge runs a function, whose operators' names do
// not say so. They are those that started while it was open.
std::set<OpId> InSharedFunctions(const Profile& profile, const Profile& other) {
  const Names types = {"If", "StatelessIf", "Case", "StatelessCase", "While", "StatelessWhile"};
  Names shared;
  for (const Operator& op : other.operators) {
    if (types.contains(op.type)) shared.insert(op.name);
  }
  std::map<Nanos, Nanos> open_until;  // The latest end of the calls that have begun by a time.
  for (const Span& span : profile.spans) {
    if (!shared.contains(profile.operators[span.op].name)) continue;
    open_until[span.start] = std::max(open_until[span.start], span.end());
  }
  Nanos latest{};
  for (auto& [start, end] : open_until) end = latest = std::max(latest, end);
  std::set<OpId> inside;
  for (const Span& span : profile.spans) {
    const auto after = open_until.upper_bound(span.start);
    if (after != open_until.begin() && span.start <= std::prev(after)->second)
      inside.insert(span.op);
  }
  return inside;
}

}  // namespace

bool SkippedByControlFlow(const Profile& profile, std::span<const OpId> operators,
                          const Profile& other) {
  const Names scopes = SkippableScopes(profile, other);
  const std::set<OpId> in_functions = InSharedFunctions(profile, other);
  return std::ranges::all_of(operators, [&](OpId id) {
    return in_functions.contains(id) || IsInScope(profile.operators[id].name, scopes);
  });
}

}  // namespace opmeter
