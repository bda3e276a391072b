#include "app/telemetry/lines.h"

#include <span>

#include "base/os.h"
#include "base/os_process.h"

namespace opmeter::telemetry {
namespace {

void WritePairs(const char* key, std::span<const opmeter_pair> pairs, JsonWriter& json) {
  json.Open(key, '{');
  for (const opmeter_pair& pair : pairs) json.Text(pair.key, pair.value);
  json.Close('}');
}

}  // namespace

void WriteStart(const char* event, std::uint32_t session_id, JsonWriter& json) {
  json.Text("event", event).Number("unix_ns", os::UnixNanos()).Number("session", session_id);
}

void Write(const opmeter_model_info& model, JsonWriter& json) {
  json.Text("runtime", model.runtime)
      .Text("runtime_version", model.runtime_version)
      .Text("loaded_from", model.loaded_from)
      .Text("path", model.path)
      .Text("hash", model.hash);
  if (model.ir_version == 0) json.Raw("ir_version", "null");
  if (model.ir_version != 0) json.Number("ir_version", model.ir_version);
  json.Text("producer_name", model.producer_name)
      .Text("producer_version", model.producer_version)
      .Text("domain", model.domain)
      .Text("graph_name", model.graph_name)
      .Open("opsets", '{');
  for (const opmeter_opset& opset : std::span(model.opsets, model.opset_count))
    json.Number(opset.domain, opset.version);
  json.Close('}').Open("providers", '[');
  for (const char* provider : std::span(model.providers, model.provider_count))
    json.Text(nullptr, provider);
  json.Close(']').Raw("uses_fp16", model.uses_fp16 < 0   ? "null"
                                   : model.uses_fp16 > 0 ? "true"
                                                         : "false");
  WritePairs("metadata", {model.metadata, model.metadata_count}, json);
  WritePairs("settings", {model.settings, model.setting_count}, json);
  json.Text("limitation", model.limitation);
}

void Write(const opmeter_device& device, JsonWriter& json) {
  json.Text("provider", device.provider)
      .Text("type", device.type)
      .Text("name", device.name)
      .Text("vendor", device.vendor)
      .Number("vendor_id", device.vendor_id)
      .Number("device_id", device.device_id);
}

void Write(const opmeter_error& error, JsonWriter& json) {
  json.Number("code", error.code)
      .Number("runtime_code", error.runtime_code)
      .Text("type", error.type)
      .Text("message", error.message)
      .Text("file", error.file)
      .Text("function", error.function)
      .Number("line", error.line);
}

}  // namespace opmeter::telemetry
