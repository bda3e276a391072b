#pragma once

#include "core/profile/profile.h"

namespace opmeter::tflite {

inline bool IsDelegate(const Operator& op) {
  return op.type.find("Delegate") != std::string::npos || op.type.starts_with("LITERT_") ||
         op.type == "DELEGATE" || op.type == "DISPATCH_OP" || op.type == "edgetpu-custom-op";
}

inline bool IsDelegatesNode(const Operator& op) {
  return op.link == Link::kInserted && op.type.starts_with("LITERT_");
}

inline bool IsOfXnnpack(const Operator& op) { return op.backend == "XNNPACK"; }

inline bool IsInsideDelegate(const Profile& profile, const Operator& op) {
  return IsOfXnnpack(op) ||
         (op.parent != kNo<OpId> && profile.operators[op.parent].backend != "CPU");
}

inline constexpr Traits kTraits = {
    .title = "LiteRT",
    .is_opaque = IsDelegate,
    .is_dispatch = IsDelegatesNode,
    .is_rounded_down = IsOfXnnpack,
    .has_no_start = IsInsideDelegate,
    .has_partitions = true,
    .can_be_measured = true,
    .optimisation = {"xnnpack", "on"},
    .if_links_are_ambiguous =
        "--json lists each operator's candidate nodes, and --xnnpack off on the CPU removes the "
        "ambiguity",
    .if_nothing_is_linked = "export the profile that `opmeter run MODEL -o FILE.opm` saves"};

}  // namespace opmeter::tflite
