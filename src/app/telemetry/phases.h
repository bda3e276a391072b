#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "app/wire/shapes.h"

namespace opmeter::telemetry {

// Where a decoder's inputs are in its runs' shapes.
struct DecoderPlaces {
  static constexpr std::uint16_t kNone = UINT16_MAX;

  std::uint16_t tokens = kNone;
  std::uint16_t past = kNone;
  std::uint16_t encoder_states = kNone;
  std::uint16_t encoder_past = kNone;

  bool is_decoder() const { return tokens != kNone && past != kNone; }
};

// By the customary names.
DecoderPlaces FindDecoderPlaces(std::span<const char* const> names);

// A run is a prefill if it takes several tokens, or if its cache is empty or lacks the encoder's
// states.
void SetPhase(DecoderPlaces places, std::string_view shape, wire::ShapeClasses& classes);

}  // namespace opmeter::telemetry
