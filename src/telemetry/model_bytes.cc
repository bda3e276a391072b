// No runtime's API gives a model's IR version, opsets or producer version, and protobuf and
// flatbuffers cannot ship in apps. So these few fields are read here, with every step checked.
#include <cstdint>
#include <cstring>

#include "base/text_buffer.h"
#include "telemetry/model_facts.h"

namespace opmeter::telemetry {
namespace {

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

// Places are offsets into the file. 0 is an absent one, and what lies outside reads as 0.
class Flatbuffer {
 public:
  using Place = std::uint64_t;

  explicit Flatbuffer(std::string_view bytes) : bytes_(bytes) {}

  template <typename T>
  T At(Place place) const {
    T value{};
    if (place < bytes_.size() && sizeof value <= bytes_.size() - place)
      std::memcpy(&value, bytes_.data() + place, sizeof value);
    return value;
  }
  Place Follow(Place place) const { return place == 0 ? 0 : place + At<std::uint32_t>(place); }

  Place FieldOf(Place table, Place field) const {
    const Place list = table - At<std::int32_t>(table);
    const Place entry = 4 + 2 * field;
    const Place offset =
        table != 0 && entry < At<std::uint16_t>(list) ? At<std::uint16_t>(list + entry) : 0;
    return offset == 0 ? 0 : table + offset;
  }
  template <typename T>
  T Number(Place table, Place field) const {
    const Place place = FieldOf(table, field);
    return place == 0 ? 0 : At<T>(place);
  }
  // Of a vector or a string.
  Place Size(Place table, Place field) const {
    const Place vector = Follow(FieldOf(table, field));
    return vector == 0 ? 0 : std::min<Place>(At<std::uint32_t>(vector), bytes_.size());
  }
  Place Item(Place table, Place field, Place index) const {
    return index < Size(table, field) ? Follow(Follow(FieldOf(table, field)) + 4 + 4 * index) : 0;
  }
  std::string_view Text(Place table, Place field) const {
    return FirstOf(After(bytes_, Follow(FieldOf(table, field)) + 4), Size(table, field));
  }

 private:
  std::string_view bytes_;
};

void ReadTflite(std::string_view bytes, ModelFacts& facts) {
  constexpr std::uint8_t kFloat16 = 1;
  const Flatbuffer file(bytes);
  const Flatbuffer::Place model = file.At<std::uint32_t>(0);
  const Flatbuffer::Place graph = file.Item(model, 2, 0);
  facts.info.ir_version = file.Number<std::uint32_t>(model, 0);
  facts.info.producer_name = facts.Keep(file.Text(model, 3));
  facts.info.graph_name = facts.Keep(file.Text(graph, 4));
  facts.info.uses_fp16 = 0;
  for (Flatbuffer::Place i = 0; i < file.Size(graph, 0); ++i) {
    if (file.Number<std::uint8_t>(file.Item(graph, 0, i), 1) == kFloat16) facts.info.uses_fp16 = 1;
  }
  for (Flatbuffer::Place i = 0; i < file.Size(model, 6); ++i) {
    const Flatbuffer::Place entry = file.Item(model, 6, i);
    // The others are not text.
    if (file.Text(entry, 0) != "min_runtime_version") continue;
    facts.AddMetadata(file.Text(entry, 0),
                      file.Text(file.Item(model, 4, file.Number<std::uint32_t>(entry, 1)), 0));
    break;
  }
}

}  // namespace

void ReadModelFacts(std::string_view bytes, ModelFacts& facts) {
  const std::string_view mark = FirstOf(After(bytes, 4), 4);
  if (mark == "TFL3") {
    ReadTflite(bytes, facts);
  } else if (mark != "ORTM" && bytes.starts_with('\x08')) {
    ReadOnnx(bytes, facts);
  }
}

}  // namespace opmeter::telemetry
