#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "formats/tensorrt/reader.h"

namespace opmeter::tensorrt {
namespace {

// Each layer with its description. Layers that share a name are paired in order.
std::vector<std::pair<OpId, OpId>> Match(const Profile& profile, const Profile& companion) {
  std::multimap<std::string_view, OpId> unused;
  for (const OpId id : companion.operators.ids()) unused.emplace(companion.operators[id].name, id);
  std::vector<std::pair<OpId, OpId>> pairs;
  for (const OpId id : profile.operators.ids()) {
    const auto found = unused.lower_bound(profile.operators[id].name);
    if (found == unused.end() || found->first != profile.operators[id].name) continue;
    pairs.emplace_back(id, found->second);
    unused.erase(found);
  }
  return pairs;
}

}  // namespace

bool Join(Profile& profile, const Profile& companion) {
  const std::vector<std::pair<OpId, OpId>> pairs = Match(profile, companion);
  // Two builds of one model share many names, and need not share their precisions.
  if (pairs.size() * 10 < profile.operators.size() * 9) return false;

  // Links from an earlier companion would point into a table that is replaced.
  for (Operator& op : profile.operators) {
    if (op.link == Link::kLinked) op.link = Link::kUnknown;
    op.source_nodes.clear();
  }
  for (const auto& [timed, described] : pairs) {
    profile.operators[timed] = companion.operators[described];
  }
  profile.source_nodes = companion.source_nodes;
  profile.source.inputs = companion.source.inputs;
  for (const Warning& warning : companion.warnings) profile.warnings.push_back(warning);
  const std::size_t unpaired =
      profile.operators.size() + companion.operators.size() - 2 * pairs.size();
  if (unpaired > 0) {
    profile.warnings.push_back(
        {"layers_differ", fmt::format("the layer info may come from a different build of the "
                                      "engine; layers that only one of the two files has: {}",
                                      unpaired)});
  }
  return true;
}

}  // namespace opmeter::tensorrt
