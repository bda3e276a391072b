#pragma once

#include <array>

#include "core/profile/profile.h"
#include "formats/onnxruntime/operators.h"

namespace opmeter::onnxruntime {

inline constexpr std::array kFamilies = {kCombinesTensors};

inline constexpr Traits kTraits = {
    .title = "ONNX Runtime",
    .families = kFamilies,
    .is_opaque = [](const Operator& op) { return IsCompiledPart(op.name, op.type, op.backend); },
    .has_partitions = true,
    .can_be_measured = true,
    .links_by_names = true,
    .names_nodes_by_output = true,
    .has_quantiser = true,
    .optimisation = {"opt-level", "all", "extended"},
    .if_nothing_is_linked = "give --model with its model"};

}  // namespace opmeter::onnxruntime
