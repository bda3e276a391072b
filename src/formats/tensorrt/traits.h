#pragma once

#include <array>

#include "core/profile/profile.h"

namespace opmeter::tensorrt {

// Its NoOp is a reshape or a reformat that needs no copy.
inline constexpr std::array kFamilies = {OwnFamily{" noop ", "data movement"}};

inline constexpr Traits kTraits = {
    .title = "TensorRT",
    .families = kFamilies,
    .if_nothing_is_linked = "also give the file that `trtexec --exportLayerInfo` writes"};

}  // namespace opmeter::tensorrt
