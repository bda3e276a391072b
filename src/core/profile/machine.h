#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <optional>
#include <string>

#include "base/clock.h"

// What an agent finds out about its machine, and a profile keeps.
namespace opmeter {

enum class Arithmetic : std::uint8_t { kFloat32, kFloat64, kFloat16, kInt8 };

// The most that a machine was seen to do, on so many threads.
struct Roof {
  int threads = 0;
  std::string instructions;  // Such as "AVX2".
  std::map<Arithmetic, double> flops_per_second;
  std::map<std::uint64_t, double> bytes_per_second;  // By the bytes that were gone through.
};

// What the system gave a model while it was timed.
struct Conditions {
  int usable_cores = 0;
  std::optional<double> core_quota;  // Of its container.
  Nanos wall{};
  Nanos throttled{};  // The part of `wall` for which the quota was used up.
  Nanos queued{};     // How long its threads waited for a core, all together.
  Nanos stolen{};     // What a hypervisor kept from the usable cores, all together.

  // What the model was given since `start`, where this and `start` are readings of the counters.
  Conditions Since(const Conditions& start, int threads) const {
    Conditions part = *this;
    for (Nanos Conditions::* time :
         {&Conditions::wall, &Conditions::throttled, &Conditions::queued, &Conditions::stolen})
      part.*time = std::max(part.*time - start.*time, Nanos(0));
    part.throttled =
        std::min(part.throttled / std::max(std::min(threads, usable_cores), 1), part.wall);
    return part;
  }
};

}  // namespace opmeter
