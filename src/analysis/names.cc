#include "analysis/names.h"

#include <algorithm>
#include <array>

#include "analysis/family.h"
#include "core/profile/words.h"

namespace opmeter {
namespace {

constexpr std::string_view kPlus = " + ";

// "/stage1/Conv_3" gives "Conv". Nothing for a part of the model that was compiled as a whole.
std::string_view TypeInNodeName(std::string_view node) {
  if (node.starts_with("PWN(")) return "PointWise";
  node = node.substr(0, node.find(" || "));
  node.remove_prefix(node.rfind('/') + 1);
  if (node.starts_with("node_")) node.remove_prefix(node.find('_') + 1);
  node = node.substr(0, node.find_last_not_of("_0123456789") + 1);
  return node.find_first_of("()[]{} ") == node.npos ? node : "";
}

// The first node of the heaviest kind.
std::string_view MainNodeOf(std::string_view name) {
  constexpr std::array<std::string_view, 6> kLesser = {
      "elementwise", "activation", "quantisation", "data movement", "other", "unknown"};
  if (name.starts_with('{')) return name;
  std::string_view best;
  std::ptrdiff_t best_rank = kLesser.size() + 1;
  while (!name.empty()) {
    const std::string_view node = name.substr(0, name.find(kPlus));
    name.remove_prefix(std::min(node.size() + kPlus.size(), name.size()));
    const auto* lesser = std::ranges::find(kLesser, FamilyOfExported(TypeInNodeName(node)));
    const std::ptrdiff_t rank = lesser == kLesser.end() ? 0 : 1 + lesser - kLesser.begin();
    if (rank < best_rank) best = node;
    best_rank = std::min(best_rank, rank);
  }
  return best;
}

struct Declarator {
  std::string_view scope;  // The innermost namespace.
  std::string_view name;
  std::string_view arguments;  // From its first template argument on.
};

// The last name outside all template arguments, before the parameters or the next argument.
Declarator LastNameIn(std::string_view text) {
  constexpr std::string_view kAnonymous = "(anonymous namespace)";
  Declarator last;
  for (std::size_t at = 0, depth = 0; at < text.size();) {
    const std::size_t end = std::min(text.find_first_of("<>(,: ", at), text.size());
    if (depth == 0 && end > at) last = {last.name, text.substr(at, end - at)};
    const std::string_view rest = text.substr(end);
    at = end + (rest.starts_with(kAnonymous) ? kAnonymous.size() : 1);
    if (rest.empty() || rest.starts_with(kAnonymous)) continue;
    if (depth == 0 && (rest[0] == '(' || rest[0] == ',' || rest[0] == '>')) break;
    if (depth == 0 && rest[0] == '<') last.arguments = rest.substr(1);
    if (depth == 0 && rest[0] == ' ' && !rest.starts_with(" >")) last = {};
    if (rest[0] == '<') ++depth;
    if (rest[0] == '>') --depth;
  }
  return last;
}

// CUTLASS and cuBLAS launch many kernels through one template.
bool IsLauncher(std::string_view name) {
  return IsIn(" Kernel Kernel2 kernel device_kernel ", name) || name.starts_with("enable_sm");
}

}  // namespace

std::string ShortKernelName(std::string_view name) {
  const Declarator outer = LastNameIn(name);
  // Such as "Memcpy HtoD (Pageable -> Device)", which is no signature.
  if (outer.name.empty() || (name.find_first_of("<(") == name.npos && name.find("::") == name.npos))
    return std::string(name);
  if (!IsLauncher(outer.name)) return std::string(outer.name);
  Declarator inner = LastNameIn(outer.arguments);
  if (IsLauncher(inner.name)) inner = LastNameIn(inner.arguments);
  if (inner.name.size() > std::string_view("__nv_bfloat16").size()) return std::string(inner.name);
  return outer.scope.empty() ? std::string(outer.name)
                             : std::string(outer.scope) + "::" + std::string(outer.name);
}

std::string_view TypeInName(std::string_view name) {
  const std::string_view type = TypeInNodeName(MainNodeOf(name));
  return IsIn(" other unknown ", FamilyOfExported(type)) ? "" : type;
}

std::string_view KernelRescaledBy(std::string_view name) {
  for (const std::string_view ending : {"_output_scale_mul", "_scales_mul"}) {
    if (name.ends_with(ending)) return name.substr(0, name.size() - ending.size());
  }
  return "";
}

std::string MainPartOf(std::string_view name) {
  // TFLite's converter joins the names of all that it fused, the main one first.
  if (const std::size_t more = name.find(';'); more != name.npos && more > 0)
    return std::string(name.substr(0, more)) + ";…";
  const std::string_view main = MainNodeOf(name);
  if (const std::size_t more = main.find(" || "); more != main.npos)
    return std::string(main.substr(0, more)) + " || …";
  return std::string(main) + (main.size() < name.size() ? " + …" : "");
}

}  // namespace opmeter
