#include "runner/drivers/driver.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

namespace opmeter {

const Driver& DriverFor(ModelFormat format) {
  if (format == ModelFormat::kOnnx || format == ModelFormat::kOrt) return kOnnxRuntimeDriver;
  return format == ModelFormat::kTflite ? kLiteRtDriver : kTensorFlowDriver;
}

Result<const Signature*> ChooseSignature(const Model& model, SessionConfig& config) {
  const std::vector<Signature>& all = model.signatures;
  OPMETER_CHECK(!all.empty());
  const std::string wanted = config.signature;
  auto found =
      std::ranges::find(all, wanted.empty() ? "serving_default" : wanted, &Signature::name);
  if (found == all.end() && !wanted.empty()) {
    std::vector<std::string_view> names(all.size());
    std::ranges::transform(all, names.begin(), &Signature::name);
    return BadInput(names[0].empty()
                        ? fmt::format("--signature {}: the model declares none", wanted)
                        : fmt::format("--signature {}: the model's signatures are {}", wanted,
                                      fmt::join(names, ", ")));
  }
  if (found == all.end()) found = all.begin();
  config.signature = all.size() > 1 ? found->name : "";
  return &*found;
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
