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

// How fast the processor is allowed to run. What the machine does not expose is empty.
struct ProcessorState {
  std::string governor;  // Of its frequency.
  std::optional<double> celsius;
  // "heat" or "low voltage" while that holds the frequency down, and "" while nothing does.
  std::optional<std::string> slowed_by;
  std::map<std::string, std::uint64_t> slowdowns;  // How often each cause has done so.

  // The worst of the time since an earlier reading.
  ProcessorState Since(const ProcessorState& start) const {
    ProcessorState worst = *this;
    worst.celsius = std::max(celsius, start.celsius);
    worst.slowed_by = std::max(slowed_by, start.slowed_by);
    for (const auto& [cause, count] : start.slowdowns) {
      if (slowdowns.contains(cause) && slowdowns.at(cause) > count) worst.slowed_by = cause;
    }
    return worst;
  }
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
