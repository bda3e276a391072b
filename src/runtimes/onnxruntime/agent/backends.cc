#include "runtimes/onnxruntime/agent/backends.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <span>

#include "runtimes/onnxruntime/agent/cuda_driver.h"
#include "runtimes/onnxruntime/info.h"

namespace opmeter::onnxruntime {
namespace {

struct Choice {
  std::string backend;
  KeyValues options;
  std::string library;  // Of a plugin.
  std::string cache_folder;
};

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

std::string OptionOf(const KeyValues& options, std::string_view key) {
  const auto found = std::ranges::find(options, key, &KeyValues::value_type::first);
  return found == options.end() ? "" : found->second;
}

// OpenVINO's own name for it, or else its kind.
std::string DeviceName(const Library& library, const abi::Device* device) {
  constexpr std::array kKinds = {"CPU", "GPU", "NPU"};
  if (const char* own =
          library[abi::kGetKeyValue](library[abi::kEpDeviceMetadata](device), "ov_device"))
    return own;
  const int kind = library[abi::kHardwareDeviceType](library[abi::kEpDeviceHardware](device));
  return kind >= 0 && kind < std::ssize(kKinds) ? kKinds[kind] : "other";
}

Result<BackendFacts> AppendPlugin(const Library& library, const Choice& choice,
                                  abi::Options* options) {
  if (!library.IsAtLeast(abi::kPluginVersion)) {
    return Unsupported(fmt::format("a plugin needs ONNX Runtime 1.{} or later, and this is {}",
                                   abi::kPluginVersion, library.version()));
  }
  OPMETER_TRY(
      library.Call(abi::kRegisterExecutionProviderLibrary, library.env(), choice.backend.c_str(),
                   os::NativePath(os::ForAnyCodePage(choice.library.c_str()).c_str()).c_str()));
  const abi::Device* const* devices = nullptr;
  std::size_t count = 0;
  OPMETER_TRY(library.Call(abi::kGetEpDevices, library.env(), &devices, &count));
  std::vector<std::string> offered;
  std::vector<const abi::Device*> own;
  std::vector<std::string> names;
  for (const abi::Device* device : std::span(devices, count)) {
    offered.push_back(BackendKey(library[abi::kEpDeviceName](device)));
    if (offered.back() != choice.backend) continue;
    own.push_back(device);
    names.push_back(DeviceName(library, device));
  }
  if (own.empty()) {
    return NotFound(
        fmt::format("{} finds no device for this backend on this machine; there are devices for {}",
                    choice.library, fmt::join(offered, ", ")));
  }
  const std::string wanted = OptionOf(choice.options, "device_type");
  const auto named = wanted.empty() ? names.begin() : std::ranges::find(names, wanted);
  if (named == names.end()) {
    return BadInput(fmt::format("this backend has no device {}; its devices are {}", wanted,
                                fmt::join(names, ", ")));
  }
  const abi::Device* const device = own[named - names.begin()];
  const OptionArrays arrays(choice.options);
  OPMETER_TRY(library.Call(abi::kAppendExecutionProviderDevices, options, library.env(), &device, 1,
                           arrays.keys.data(), arrays.values.data(), arrays.keys.size()));
  return BackendFacts{library[abi::kEpDeviceName](device), own.size() > 1 ? *named : ""};
}

Status AppendBySlots(const Library& library, const abi::ProviderSlots& slots,
                     const KeyValues& settings, abi::Options* options) {
  const OptionArrays arrays(settings);
  OPMETER_ASSIGN(const auto own, library.Create(slots.release, slots.create));
  const auto update = [&](std::size_t count) {
    return library.Call(slots.update, own.get(), arrays.keys.data(), arrays.values.data(), count);
  };
  // This call also loads the provider's library. Once that has worked, a failure is an option's.
  OPMETER_TRY(update(0));
  OPMETER_TRY(AsBadFlag(update(arrays.keys.size()), "--backend-option"));
  return library.Call(slots.append, options, own.get());
}

Status AppendTensorRt(const Library& library, const Choice& choice, abi::Options* options) {
  KeyValues settings = choice.options;
  // Otherwise each load would build an engine, with other kernels than the last.
  if (OptionOf(settings, "trt_engine_cache_enable").empty() &&
      OptionOf(settings, "trt_engine_cache_path").empty()) {
    settings.insert(settings.end(), {{"trt_engine_cache_enable", "1"},
                                     {"trt_engine_cache_path", choice.cache_folder}});
  }
  OPMETER_TRY(AppendBySlots(library, abi::kTensorRt, settings, options));
  // Nodes that TensorRT cannot take should stay on the same GPU.
  std::erase_if(settings, [](const auto& setting) { return setting.first != "device_id"; });
  return AppendBySlots(library, abi::kCuda, settings, options);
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

// The general call refuses some providers, which have calls of their own.
Status AppendProvider(const Library& library, const std::string& provider, const Choice& choice,
                      abi::Options* options) {
  constexpr Function<abi::Error*(abi::Options*, bool fast_math)> kAppendAcl{
      "OrtSessionOptionsAppendExecutionProvider_ACL"};
  constexpr Function<abi::Error*(abi::Options*, std::uint32_t flags)> kAppendNnapi{
      "OrtSessionOptionsAppendExecutionProvider_Nnapi"};
  const std::string& name = choice.backend;
  if (name == "tensorrt") return AppendTensorRt(library, choice, options);
  for (const auto& [key, slots] : {std::pair("cuda", abi::kCuda), std::pair("rocm", abi::kRocm),
                                   std::pair("cann", abi::kCann), std::pair("dnnl", abi::kDnnl)}) {
    if (name == key) return AppendBySlots(library, slots, choice.options, options);
  }
  if (name == "acl" || name == "nnapi") {
    if (!choice.options.empty()) return BadInput("this backend takes no --backend-option");
    return name == "acl" ? library.Call(kAppendAcl, options, false)
                         : library.Call(kAppendNnapi, options, 0U);
  }
  const OptionArrays arrays(choice.options);
  return library.Call(abi::kAppendExecutionProvider, options, NameForAppend(provider).c_str(),
                      arrays.keys.data(), arrays.values.data(), arrays.keys.size());
}

Result<BackendFacts> AppendBuiltIn(const Library& library, const Choice& choice,
                                   abi::Options* options) {
  OPMETER_ASSIGN(std::vector<std::string> providers, ProviderNames(library));
  const auto provider = std::ranges::find(providers, choice.backend, BackendKey);
  if (provider == providers.end()) {
    std::ranges::transform(providers, providers.begin(), BackendKey);
    return NotFound(
        fmt::format("this ONNX Runtime has only {}; give a build that has this backend with "
                    "--runtime-lib, or a plugin with --backend-lib",
                    fmt::join(providers, ", ")));
  }
  OPMETER_TRY(AppendProvider(library, *provider, choice, options));
  return BackendFacts{*provider};
}

}  // namespace

Result<std::vector<std::string>> BuiltInBackends(const Library& library) {
  OPMETER_ASSIGN(std::vector<std::string> names, ProviderNames(library));
  std::ranges::transform(names, names.begin(), BackendKey);
  return names;
}

Result<BackendFacts> AppendBackend(const Library& library, const Options& given, const Site& site,
                                   abi::Options* options) {
  const Choice choice{given.Text(kBackendName), given.Pairs(kBackendOption),
                      given.Text(kBackendLib), site.cache_folder};
  if (choice.backend == "cpu") {
    if (choice.options.empty()) return BackendFacts();
    return BadInput("the CPU backend takes no --backend-option; use --session-config");
  }
  return (choice.library.empty() ? AppendBuiltIn(library, choice, options)
                                 : AppendPlugin(library, choice, options))
      .WithContext("--backend " + choice.backend);
}

std::string NvidiaDeviceOf(const Options& given) {
  const std::string backend = given.Text(kBackendName);
  // A plugin is given its device, and takes no device_id.
  if ((backend != "cuda" && backend != "tensorrt") || given.Has(kBackendLib)) return "";
  const std::string id = OptionOf(given.Pairs(kBackendOption), "device_id");
  int device = 0;
  std::from_chars(id.data(), id.data() + id.size(), device);
  const Result<CudaDriver> driver = CudaDriver::Open();
  if (!driver.ok()) return "";
  Result<std::string> name = driver->NameOf(device);
  return name.ok() ? *std::move(name) : "";
}

}  // namespace opmeter::onnxruntime
