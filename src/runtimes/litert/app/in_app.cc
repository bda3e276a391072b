// Reads a few fields of a TFLite model, with every step checked.
#include "runtimes/in_app.h"

#include <algorithm>
#include <cstdint>
#include <cstring>

#include "app/telemetry/model_facts.h"
#include "base/text_buffer.h"

namespace opmeter::litert {
namespace {

using telemetry::ModelFacts;

// A Place is an offset into the file, and 0 means absent. Reads outside the file give 0.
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
  // The length of a vector or string field.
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
  if (FirstOf(After(bytes, 4), 4) != "TFL3") return;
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

constinit const InApp kInApp = {ReadTflite, "debug.tflite.trace"};

}  // namespace opmeter::litert
