// Reads a few fields of an ONNX model, with every step checked.
#include "runtimes/in_app.h"

#include <cstdint>

#include "app/telemetry/model_facts.h"
#include "base/text_buffer.h"

namespace opmeter::onnxruntime {
namespace {

using telemetry::ModelFacts;

std::uint64_t TakeVarint(std::string_view& bytes) {
  std::uint64_t number = 0;
  for (unsigned shift = 0; shift < 64 && !bytes.empty(); shift += 7) {
    const auto byte = static_cast<unsigned char>(bytes[0]);
    bytes.remove_prefix(1);
    number |= std::uint64_t{byte & 0x7fU} << shift;
    if (byte < 0x80) break;
  }
  return number;
}

// Calls `visit` with each field's number, and its value as a number or as bytes.
void ForEachField(std::string_view message, auto visit) {
  while (!message.empty()) {
    const std::uint64_t key = TakeVarint(message);
    const std::uint64_t kind = key & 7;
    if (kind != 0 && kind != 1 && kind != 2 && kind != 5) return;
    const std::uint64_t number = kind == 0 || kind == 2 ? TakeVarint(message) : 0;
    const std::uint64_t size = kind == 2 ? number : kind == 1 ? 8 : kind == 5 ? 4 : 0;
    if (size > message.size()) return;
    visit(key >> 3, static_cast<std::int64_t>(number), FirstOf(message, size));
    message.remove_prefix(size);
  }
}

struct Field {
  std::int64_t number = 0;
  std::string_view bytes;
};

Field FieldOf(std::string_view message, std::uint64_t wanted) {
  Field found;
  ForEachField(message, [&](std::uint64_t field, std::int64_t number, std::string_view bytes) {
    if (field == wanted) found = {number, bytes};
  });
  return found;
}

void ReadOnnxGraph(std::string_view graph, ModelFacts& facts) {
  constexpr std::int64_t kFloat16 = 10;
  facts.info.uses_fp16 = 0;
  ForEachField(graph, [&](std::uint64_t field, std::int64_t /*number*/, std::string_view bytes) {
    std::int64_t type = 0;
    if (field == 2) facts.info.graph_name = facts.Keep(bytes);
    if (field == 5) type = FieldOf(bytes, 2).number;  // An initializer.
    if (field == 11 || field == 12)
      type = FieldOf(FieldOf(FieldOf(bytes, 2).bytes, 1).bytes, 1).number;
    if (type == kFloat16) facts.info.uses_fp16 = 1;
  });
}

void ReadOnnx(std::string_view model, ModelFacts& facts) {
  // The first field is the IR version. A flatbuffer can start with the same byte, and has a mark.
  const std::string_view mark = FirstOf(After(model, 4), 4);
  if (!model.starts_with('\x08') || mark == "ORTM" || mark == "TFL3") return;
  opmeter_model_info& info = facts.info;
  ForEachField(model, [&](std::uint64_t field, std::int64_t number, std::string_view bytes) {
    if (field == 1) info.ir_version = number;
    if (field == 2) info.producer_name = facts.Keep(bytes);
    if (field == 3) info.producer_version = facts.Keep(bytes);
    if (field == 4) info.domain = facts.Keep(bytes);
    if (field == 7) ReadOnnxGraph(bytes, facts);
    if (field == 8) facts.AddOpset(FieldOf(bytes, 1).bytes, FieldOf(bytes, 2).number);
    if (field == 14) facts.AddMetadata(FieldOf(bytes, 1).bytes, FieldOf(bytes, 2).bytes);
  });
}

}  // namespace

constinit const InApp kInApp = {ReadOnnx};

}  // namespace opmeter::onnxruntime
