#include "runtimes/onnxruntime/app/describe.h"

#include <array>
#include <span>

#include "base/os_process.h"

namespace opmeter::hooks::ort {
namespace {

using telemetry::ModelFacts;

constexpr std::string_view kCpuProvider = "CPUExecutionProvider";

void AddMetadata(const Api& api, const abi::Metadata* metadata, ModelFacts& facts) {
  const auto read = [&](abi::MetadataText slot, const char*& field) {
    char* text = nullptr;
    if (api.Try(slot, metadata, api.allocator(), &text)) field = facts.Keep(api.Take(text).view());
  };
  read(abi::kModelMetadataGetProducerName, facts.info.producer_name);
  read(abi::kModelMetadataGetGraphName, facts.info.graph_name);
  read(abi::kModelMetadataGetDomain, facts.info.domain);
  char** keys = nullptr;
  std::int64_t count = 0;
  if (!api.Try(abi::kModelMetadataGetKeys, metadata, api.allocator(), &keys, &count) ||
      keys == nullptr)
    return;
  for (char* given : std::span(keys, count)) {
    const TextBuffer key = api.Take(given);
    char* value = nullptr;
    if (api.Try(abi::kModelMetadataLookup, metadata, api.allocator(), key.c_str(), &value))
      facts.AddMetadata(key.view(), api.Take(value).view());
  }
  api.Try(abi::kAllocatorFree, api.allocator(), static_cast<void*>(keys));
}

void CheckInputsForFp16(const Api& api, const abi::Session* session, ModelFacts& facts) {
  constexpr int kFloat16 = 10;
  std::size_t count = 0;
  api.Try(abi::kSessionGetInputCount, session, &count);
  for (std::size_t i = 0; i < count; ++i) {
    abi::TypeInfo* info = nullptr;
    if (!api.Try(abi::kSessionGetInputTypeInfo, session, i, &info)) continue;
    const abi::TensorInfo* tensor = nullptr;
    int type = 0;
    if (api.Try(abi::kCastTypeInfoToTensorInfo, info, &tensor) && tensor != nullptr)
      api.Try(abi::kGetTensorElementType, tensor, &type);
    if (type == kFloat16) facts.info.uses_fp16 = 1;
    api[abi::kReleaseTypeInfo](info);
  }
}

void AddProviders(const Api& api, const abi::Session* session, ModelFacts& facts) {
  const abi::Subgraph* const* parts = nullptr;
  std::size_t count = 0;
  if (api.IsAtLeast(abi::kAssignmentVersion) &&
      api.Try(abi::kSessionGetAssignment, session, &parts, &count)) {
    for (const abi::Subgraph* part : std::span(parts, count)) {
      if (const char* name = nullptr; api.Try(abi::kSubgraphGetEpName, part, &name))
        facts.AddProvider(OrEmpty(name));
    }
    if (count > 0) return;
  }
  // An older runtime does not say, so they are known only where the build has no choice.
  char** names = nullptr;
  int available = 0;
  if (!api.Try(abi::kGetAvailableProviders, &names, &available)) return;
  bool has_choice = false;
  for (const std::string_view name : std::span(names, available))
    has_choice |= name != kCpuProvider && name != "AzureExecutionProvider";
  if (!has_choice) facts.AddProvider(kCpuProvider);
  api.Try(abi::kReleaseAvailableProviders, names, available);
}

const abi::Hardware* OnlyHardwareOf(const Api& api, const abi::Env* env,
                                    std::string_view provider) {
  const abi::Device* const* devices = nullptr;
  std::size_t count = 0;
  if (!api.IsAtLeast(abi::kPluginVersion) || !api.Try(abi::kGetEpDevices, env, &devices, &count))
    return nullptr;
  const abi::Hardware* found = nullptr;
  for (const abi::Device* device : std::span(devices, count)) {
    if (api[abi::kEpDeviceName](device) != provider) continue;
    if (found != nullptr) return nullptr;
    found = api[abi::kEpDeviceHardware](device);
  }
  return found;
}

}  // namespace

void DescribeOptions(const Api& api, abi::Options* options, ModelFacts& facts) {
  facts.info.runtime_version = facts.Keep(api.version());
  std::array<char, 16> value{};
  std::size_t size = value.size();
  if (api.Try(abi::kGetSessionConfigEntry, options, "session.intra_op.allow_spinning", value.data(),
              &size))
    facts.AddSetting("spinning", value[0] == '0' ? "off" : "on");
  if (api.IsAtLeast(abi::kAssignmentVersion))
    api.Try(abi::kAddSessionConfigEntry, options, abi::kRecordAssignment, "1");
}

void DescribeSession(const Api& api, const abi::Session* session, ModelFacts& facts) {
  if (abi::Metadata* metadata = nullptr;
      api.Try(abi::kSessionGetModelMetadata, session, &metadata)) {
    AddMetadata(api, metadata, facts);
    api[abi::kReleaseModelMetadata](metadata);
  }
  CheckInputsForFp16(api, session, facts);
  AddProviders(api, session, facts);
}

void ReportDevices(const Api& api, const abi::Env* env, opmeter_session& session) {
  constexpr std::array kTypes = {"CPU", "GPU", "NPU"};
  const opmeter_model_info& model = session.facts().info;
  for (const char* provider : std::span(model.providers, model.provider_count)) {
    const bool is_cpu = provider == kCpuProvider;
    const TextBuffer processor = is_cpu ? os::ReadMachine().processor : TextBuffer();
    opmeter_device device{provider, is_cpu ? "CPU" : "", processor.c_str(), "", 0, 0};
    if (const abi::Hardware* hardware = OnlyHardwareOf(api, env, provider)) {
      const int type = api[abi::kHardwareDeviceType](hardware);
      if (type >= 0 && type < std::ssize(kTypes)) device.type = kTypes[type];
      if (const char* name =
              api[abi::kGetKeyValue](api[abi::kHardwareDeviceMetadata](hardware), "Description"))
        device.name = name;
      device.vendor = OrEmpty(api[abi::kHardwareDeviceVendor](hardware)).data();
      device.vendor_id = api[abi::kHardwareDeviceVendorId](hardware);
      device.device_id = api[abi::kHardwareDeviceId](hardware);
    }
    session.ReportDevice(device);
  }
}

}  // namespace opmeter::hooks::ort
