#pragma once

#include <optional>

#include "core/profile/profile.h"
#include "measure/target/target.h"

// What a measurement has to know, or to say, of the machine that it was made on.
namespace opmeter {

// See agent::Locate. For another machine, an error says what to do there.
Result<RuntimeLocation> Locate(Target& target, const RuntimeInfo& runtime,
                               const std::string& given);

// Samples are held on the desk and by the agent.
std::uint64_t MemoryForSamples(const Target& target);

std::optional<Warning> WarnIfSlowed(const ProcessorState& processor);
// `loss` is from Target::CheckLink. `kept` says what the figures rest on.
Warning WarnOfInterruption(const Status& loss, std::string_view kept);

}  // namespace opmeter
