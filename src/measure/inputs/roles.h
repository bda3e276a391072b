#pragma once

#include <cstdint>

#include "core/tensor/tensor.h"

// What exporters' customary names say about an input. docs/inputs.md lists the rules.
namespace opmeter {

enum class InputRole : std::uint8_t {
  kData,
  kAudio,
  kTokens,
  kMask,         // 1 for what counts.
  kPaddingMask,  // 1 for what does not.
  kSegments,
  kPositions,
  kLengths,
  kSampleRate,
  kThreshold,
  kFactor,       // A speed, scale or temperature.
  kState,        // A cache, or a recurrent layer's state.
  kCacheSwitch,  // Whether a merged decoder is to use its cache.
};
InputRole RoleOf(const TensorSpec& spec);

enum class AxisRole : std::uint8_t {
  kBatch,
  kLength,
  kEncoderLength,  // Of what an encoder gave a decoder.
  kWidth,          // Of a feature vector or an attention head.
  kPast,
  kPastAndLength,
  kChannels,
  kImageSide
};
AxisRole RoleOf(const TensorSpec& spec, std::size_t axis);

// Whether the dimension has a name that ties it to others. "?" and "None" do not.
bool IsNamed(const Dimension& dimension);

}  // namespace opmeter
