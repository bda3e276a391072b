#include "runner/drivers/driver.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

namespace opmeter {

const Driver& DriverFor(ModelFormat format) {
  if (format == ModelFormat::kOnnx || format == ModelFormat::kOrt) return kOnnxRuntimeDriver;
  return format == ModelFormat::kTflite ? kLiteRtDriver : kTensorFlowDriver;
}

Status AllowOnly(const SessionConfig& config, std::initializer_list<std::string_view> allowed) {
  const auto flags = std::to_array<std::pair<std::string_view, bool>>({
      {"--signature", !config.signature.empty()},
      {"--backend-option", !config.backend_options.empty()},
      {"--backend-lib", !config.backend_library.empty()},
      {"--custom-ops", !config.custom_op_libraries.empty()},
      {"--opt-level", config.optimisation.has_value()},
      {"--session-config", !config.entries.empty()},
      {"--xnnpack", config.xnnpack.has_value()},
  });
  for (const auto& [flag, given] : flags) {
    if (!given || std::ranges::find(allowed, flag) != allowed.end()) continue;
    return BadInput(fmt::format("{} has no use for {}; leave it out",
                                kDrivers[static_cast<std::size_t>(config.runtime)]->package.title,
                                flag));
  }
  return {};
}

}  // namespace opmeter
