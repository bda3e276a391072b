#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace opmeter {

// A prefill takes in a whole prompt, and a step of decode takes one token.
enum class Phase : std::uint8_t { kPrefill, kDecode };

inline std::string_view NameOf(Phase phase) {
  return phase == Phase::kPrefill ? "prefill" : "decode";
}

struct CacheFacts {
  std::uint64_t bytes = 0;  // When it holds the context.
  bool is_in_place = true;  // If not, each step copies it.
  bool can_be_in_place = true;
};

// The step of a generating model that each of a profile's runs is.
struct Step {
  Phase phase{};
  // The prompt's length, which is also where decode starts. A recording has many.
  std::optional<std::int64_t> context;
  std::int64_t tokens = 0;  // Of one prompt or one reply; in a recording, of all the phase's runs.
  double tokens_a_run = 1;
  // Its place among the profiles of one model, which are next to each other. In a recording, place
  // 0 is the profile of all runs, which has no step.
  std::uint32_t place = 0;
  std::optional<CacheFacts> cache;

  // How many tokens the cache holds after a run, on average.
  std::optional<double> MeanKeys() const {
    if (!context) return std::nullopt;
    return static_cast<double>(*context) +
           (phase == Phase::kDecode ? static_cast<double>(tokens + 1) / 2 : 0);
  }

  // Such as "decode at 128".
  std::string Label() const {
    return std::string(NameOf(phase)) + (context ? " at " + std::to_string(*context) : "");
  }
};

}  // namespace opmeter
