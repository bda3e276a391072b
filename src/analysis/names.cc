#include "analysis/names.h"

#include <algorithm>
#include <array>

#include "analysis/family.h"
#include "profile/words.h"

namespace opmeter {
namespace {

constexpr std::string_view kPlus = " + ";

// "/stage1/Conv_3" gives "Conv".
std::string_view TypeInNodeName(std::string_view node) {
  node.remove_prefix(node.rfind('/') + 1);
  if (node.starts_with("node_")) node.remove_prefix(node.find('_') + 1);
  return node.substr(0, node.find_last_not_of("_0123456789") + 1);
}

// The first node of the heaviest kind.
std::string_view MainNodeOf(std::string_view name) {
  constexpr std::array<std::string_view, 6> kLesser = {
      "elementwise", "activation", "quantisation", "data movement", "other", "unknown"};
  std::string_view best;
  std::ptrdiff_t best_rank = kLesser.size() + 1;
  while (!name.empty()) {
    const std::string_view node = name.substr(0, name.find(kPlus));
    name.remove_prefix(std::min(node.size() + kPlus.size(), name.size()));
    const auto* lesser = std::ranges::find(kLesser, FamilyOf("onnxruntime", TypeInNodeName(node)));
    const std::ptrdiff_t rank = lesser == kLesser.end() ? 0 : 1 + lesser - kLesser.begin();
    if (rank < best_rank) best = node;
    best_rank = std::min(best_rank, rank);
  }
  return best;
}

// The last word before the first template arguments or parameters, and where those begin.
std::pair<std::string_view, std::size_t> FunctionIn(std::string_view name) {
  constexpr std::string_view kAnonymous = "(anonymous namespace)";
  std::size_t end = name.find_first_of("<(,>");
  while (end != name.npos && name.substr(end).starts_with(kAnonymous))
    end = name.find_first_of("<(,>", end + kAnonymous.size());
  const std::string_view start = name.substr(0, end);
  return {start.substr(start.find_last_of(": ") + 1), end};
}

}  // namespace

std::string ShortKernelName(std::string_view name) {
  const auto [function, end] = FunctionIn(name);
  // Such as "Memcpy HtoD (Pageable -> Device)", which is no signature.
  if (function.empty() || (end == name.npos && name.find("::") == name.npos))
    return std::string(name);
  // CUTLASS launches every kernel through one of these.
  if (IsIn(" Kernel Kernel2 kernel device_kernel ", function) &&
      name.substr(std::min(end, name.size())).starts_with('<')) {
    const std::string_view wrapped = FunctionIn(name.substr(end + 1)).first;
    if (wrapped.size() > function.size()) return std::string(wrapped);
  }
  return std::string(function);
}

std::string_view TypeInName(std::string_view name) {
  const std::string_view type = TypeInNodeName(MainNodeOf(name));
  return IsIn(" other unknown ", FamilyOf("onnxruntime", type)) ? "" : type;
}

std::string MainPartOf(std::string_view name) {
  // TFLite's converter joins the names of all that it fused, the main one first.
  if (const std::size_t more = name.find(';'); more != name.npos && more > 0)
    return std::string(name.substr(0, more)) + ";…";
  if (name.find(kPlus) == name.npos) return std::string(name);
  return std::string(MainNodeOf(name)) + " + …";
}

}  // namespace opmeter
