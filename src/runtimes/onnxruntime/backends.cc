#include "runtimes/onnxruntime/backends.h"

#include <fmt/format.h>

#include <algorithm>
#include <span>

namespace opmeter::onnxruntime {
namespace {

struct OptionArrays {
  explicit OptionArrays(const KeyValues& options) {
    for (const auto& [key, value] : options) {
      keys.push_back(key.c_str());
      values.push_back(value.c_str());
    }
  }
  std::vector<const char*> keys;
  std::vector<const char*> values;
};

Result<std::vector<std::string>> ProviderNames(const Library& library) {
  char** names = nullptr;
  int count = 0;
  OPMETER_TRY(library.Call(abi::kGetAvailableProviders, &names, &count));
  std::vector<std::string> providers(names, names + count);
  OPMETER_TRY(library.Call(abi::kReleaseAvailableProviders, names, count));
  return providers;
}

Status AppendPlugin(const Library& library, const SessionConfig& config, abi::Options* options) {
  if (!library.IsAtLeast(abi::kPluginVersion)) {
    return Unsupported(fmt::format("a plugin needs ONNX Runtime 1.{} or later, and this is {}",
                                   abi::kPluginVersion, library.version()));
  }
  OPMETER_TRY(library.Call(abi::kRegisterExecutionProviderLibrary, library.env(),
                           config.backend.c_str(), config.backend_library.c_str()));
  const abi::Device* const* devices = nullptr;
  std::size_t count = 0;
  OPMETER_TRY(library.Call(abi::kGetEpDevices, library.env(), &devices, &count));
  std::vector<std::string> offered;
  for (const abi::Device* const& device : std::span(devices, count)) {
    offered.push_back(BackendKey(library[abi::kEpDeviceName](device)));
    if (offered.back() != config.backend) continue;
    const OptionArrays arrays(config.backend_options);
    return library.Call(abi::kAppendExecutionProviderDevices, options, library.env(), &device, 1,
                        arrays.keys.data(), arrays.values.data(), arrays.keys.size());
  }
  return NotFound(fmt::format("{} finds no device for it here; there are devices for {}",
                              config.backend_library, fmt::join(offered, ", ")));
}

Status AppendNvidia(const Library& library, const abi::ProviderSlots& slots,
                    const OptionArrays& arrays, abi::Options* options) {
  OPMETER_ASSIGN(const auto own, library.Create(slots.release, slots.create));
  OPMETER_TRY(library.Call(slots.update, own.get(), arrays.keys.data(), arrays.values.data(),
                           arrays.keys.size()));
  return library.Call(slots.append, options, own.get());
}

// Before 1.22 the general call knows providers only by these spellings.
std::string NameForAppend(const std::string& provider) {
  const std::string name = BackendKey(provider);
  for (const char* spelling :
       {"AZURE", "CoreML", "OpenVINO", "QNN", "SNPE", "VitisAI", "WebGPU", "XNNPACK"}) {
    if (BackendKey(spelling) == name) return spelling;
  }
  return provider;
}

Status AppendBuiltIn(const Library& library, const SessionConfig& config, abi::Options* options) {
  const std::string& name = config.backend;
  OPMETER_ASSIGN(std::vector<std::string> providers, ProviderNames(library));
  const auto provider = std::ranges::find(providers, name, BackendKey);
  if (provider == providers.end()) {
    std::ranges::transform(providers, providers.begin(), BackendKey);
    return NotFound(fmt::format(
        "this ONNX Runtime has only {}; give a build that has it with --runtime-lib, or a plugin "
        "with --backend-lib",
        fmt::join(providers, ", ")));
  }
  const OptionArrays arrays(config.backend_options);
  if (name == "cuda") return AppendNvidia(library, abi::kCuda, arrays, options);
  if (name == "tensorrt") {
    // What TensorRT cannot take should stay on the GPU.
    OPMETER_TRY(AppendNvidia(library, abi::kTensorRt, arrays, options));
    return AppendNvidia(library, abi::kCuda, OptionArrays({}), options);
  }
  return library.Call(abi::kAppendExecutionProvider, options, NameForAppend(*provider).c_str(),
                      arrays.keys.data(), arrays.values.data(), arrays.keys.size());
}

}  // namespace

Result<std::vector<std::string>> BuiltInBackends(const Library& library) {
  OPMETER_ASSIGN(std::vector<std::string> names, ProviderNames(library));
  std::ranges::transform(names, names.begin(), BackendKey);
  return names;
}

Status AppendBackend(const Library& library, const SessionConfig& config, abi::Options* options) {
  if (config.backend.empty() || config.backend == "cpu") {
    if (config.backend_options.empty()) return {};
    return BadInput("the CPU backend takes no --backend-option; use --session-config");
  }
  return (config.backend_library.empty() ? AppendBuiltIn(library, config, options)
                                         : AppendPlugin(library, config, options))
      .WithContext("--backend " + config.backend);
}

}  // namespace opmeter::onnxruntime
