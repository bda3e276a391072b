#include "measure/machine.h"

#include <fmt/format.h>

#include "base/os_control_group.h"

namespace opmeter {

Result<RuntimeLocation> Locate(Target& target, const RuntimeInfo& runtime,
                               const std::string& given) {
  Result<RuntimeLocation> found = target.Ask(agent::Locate{std::string(runtime.name), given});
  if (found.ok() || target.is_local() || !target.CheckLink().ok()) return found;
  // No virtual environment is active in a remote shell, and a board's own Python often refuses pip.
  const char* const remedy =
      given.empty() ? ". For a virtual environment there, run `python3 -m venv runtime && "
                      "runtime/bin/pip install {}`, and give --runtime-lib runtime"
                    : "; that is a path on that machine, where a relative path starts in the "
                      "folder that you log in to";
  return Status(found.status().code(), found.status().origin(),
                fmt::format("on {}: {}{}", target.name(), found.status().message(),
                            fmt::format(fmt::runtime(remedy), runtime.wheel)));
}

std::uint64_t MemoryForSamples(const Target& target) {
  return std::min(os::AvailableMemory(), target.machine().available_memory) / 4;
}

std::optional<Warning> WarnIfSlowed(const ProcessorState& processor) {
  const std::string cause = processor.slowed_by.value_or("");
  if (cause.empty()) return std::nullopt;
  return Warning{
      "processor_slowed",
      fmt::format("{} slowed the processor while it was measured; unless that also happens in "
                  "production, {} and measure again",
                  cause, cause == "heat" ? "cool the machine" : "use a stronger power supply")};
}

Warning WarnOfInterruption(const Status& loss, std::string_view kept) {
  return {"interrupted",
          fmt::format("the measurement ended early ({}), so {}", loss.message(), kept)};
}

}  // namespace opmeter
