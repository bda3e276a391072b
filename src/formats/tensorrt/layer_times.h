#pragma once

#include <string_view>

#include "base/result.h"
#include "core/profile/profile.h"

namespace opmeter::tensorrt {

inline constexpr std::size_t kMaxLayers = 1'000'000;

// From trtexec's milliseconds over all runs, and for one call. Nothing if they are impossible.
std::optional<OperatorTime> TimeOfLayer(double total_ms, double per_call,
                                        std::optional<std::uint64_t> runs);
std::optional<std::uint64_t> RunCount(double count);

// What `trtexec --exportProfile` writes. Text around its records is passed over.
Result<Profile> ReadLayerTimes(std::string_view text);

}  // namespace opmeter::tensorrt
