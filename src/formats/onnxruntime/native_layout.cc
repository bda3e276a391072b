#include "formats/onnxruntime/native_layout.h"

#include <array>
#include <bit>
#include <charconv>
#include <cstring>

#include "profile/profile.h"

namespace opmeter::onnxruntime {
namespace {

constexpr auto kNotFound = std::string_view::npos;
constexpr std::string_view kEventStart = R"({"cat" : ")";
constexpr std::string_view kAfterName = R"(","args" : {)";

// Each method consumes what it matches from the front.
class Cursor {
 public:
  explicit Cursor(std::string_view text) : rest_(text) {}

  std::string_view rest() const { return rest_; }

  bool Literal(std::string_view expected) {
    if (!rest_.starts_with(expected)) return false;
    rest_.remove_prefix(expected.size());
    return true;
  }

  bool Integer(std::int64_t& value) {
    const auto [end, error] = std::from_chars(rest_.data(), rest_.data() + rest_.size(), value);
    rest_.remove_prefix(end - rest_.data());
    return error == std::errc();
  }

  bool Microseconds(Nanos limit, Nanos& value) {
    std::int64_t count = 0;
    if (!Integer(count) || count < 0 || count > limit.count() / 1000) return false;
    value = std::chrono::microseconds(count);
    return true;
  }

  // Up to the next quote, which stays.
  bool Text(std::string_view& value) { return Front(rest_.find('"'), value); }

  // An array or object whose strings hold no brackets, as in shapes and thread statistics.
  bool Nested(std::string_view& value) {
    int depth = 0;
    for (std::size_t i = 0; i < rest_.size(); ++i) {
      const char c = rest_[i];
      depth += static_cast<int>(c == '[' || c == '{') - static_cast<int>(c == ']' || c == '}');
      if (depth <= 0) return i > 0 && Front(i + 1, value);
    }
    return false;
  }

 private:
  bool Front(std::size_t length, std::string_view& value) {
    if (length == kNotFound) return false;
    value = rest_.substr(0, length);
    rest_.remove_prefix(length);
    return true;
  }

  std::string_view rest_;
};

bool ScanHeader(Cursor& cursor, Event& event) {
  return cursor.Literal(kEventStart) && cursor.Text(event.category) &&
         cursor.Literal(R"(","pid" :)") && cursor.Integer(event.process) &&
         cursor.Literal(R"(,"tid" :)") && cursor.Integer(event.thread) &&
         cursor.Literal(R"(,"dur" :)") && cursor.Microseconds(kMaxDuration, event.duration) &&
         cursor.Literal(R"(,"ts" :)") && cursor.Microseconds(kMaxTimestamp, event.start) &&
         cursor.Literal(R"(,"ph" : "X","name" :")");
}

// From after the opening brace of "args" to after the event's closing one.
bool ScanArguments(Cursor& cursor, Event& event) {
  while (!cursor.Literal("}}")) {
    std::string_view key;
    std::string_view value;
    if (!cursor.Literal("\"") || !cursor.Text(key) || !cursor.Literal("\" : ")) return false;
    if (cursor.Literal("\"") ? !cursor.Text(value) || !cursor.Literal("\"")
                             : !cursor.Nested(value)) {
      return false;
    }
    if (key == "op_name") event.type = value;
    if (key == "provider") event.provider = value;
    if (key == "parent_name") event.parent_name = value;
    if (key == "stream") event.stream = value;
    if (key == "node_index") event.node_index = value;
    if (key == "input_type_shape") event.input_shapes = value;
    if (key == "output_type_shape") event.has_no_output = value == "[]";
    cursor.Literal(",");
  }
  return true;
}

using Block = unsigned char __attribute__((vector_size(16)));

// One bit for each of 16 places, set where a key that we want may end: me", pe", er" or ex".
unsigned KeyEnds(const char* at) {
  Block first;
  Block second;
  Block third;
  std::memcpy(&first, at, sizeof(Block));
  std::memcpy(&second, at + 1, sizeof(Block));
  std::memcpy(&third, at + 2, sizeof(Block));
  const auto hits = (third == '"') & ((((first == 'm') | (first == 'p')) & (second == 'e')) |
                                      ((first == 'e') & ((second == 'r') | (second == 'x'))));
  // Multiplying gathers one bit of each byte into the top byte.
  const auto halves = std::bit_cast<std::array<std::uint64_t, 2>>(hits);
  if ((halves[0] | halves[1]) == 0) return 0;
  const auto gather = [](std::uint64_t half) {
    return static_cast<unsigned>(((half & 0x8040201008040201) * 0x0101010101010101) >> 56);
  };
  return gather(halves[0]) | gather(halves[1]) << 8;
}

// `key` runs up to the closing quote of what may be a key, and `rest` starts there.
bool TakeIfWanted(std::string_view key, std::string_view rest, Event& event) {
  Cursor value(rest);
  // Another event starts on this line.
  if (key.ends_with("\"name")) return false;
  if (!value.Literal("\" : ")) return true;
  if (key.ends_with("\"input_type_shape")) return value.Nested(event.input_shapes);
  if (key.ends_with("\"output_type_shape")) event.has_no_output = value.Literal("[]");
  if (key.ends_with("\"op_name")) return value.Literal("\"") && value.Text(event.type);
  if (key.ends_with("\"provider")) return value.Literal("\"") && value.Text(event.provider);
  if (key.ends_with("\"node_index")) return value.Literal("\"") && value.Text(event.node_index);
  return true;
}

// Nine tenths of a node's line are arguments that we do not use, in no fixed order. This picks out
// the others without stepping through them. It reads up to 18 bytes past the line.
bool SkimArguments(std::string_view line, Event& event) {
  for (std::size_t block = 0; block < line.size(); block += sizeof(Block)) {
    for (unsigned ends = KeyEnds(line.data() + block); ends != 0; ends &= ends - 1) {
      const std::size_t quote = block + std::countr_zero(ends) + 2;
      if (quote >= line.size()) break;
      if (!TakeIfWanted(line.substr(0, quote), line.substr(quote), event)) return false;
    }
  }
  return true;
}

}  // namespace

Scan ScanNativeEvent(std::string_view text, bool is_last, Event& event) {
  using enum Scan::Outcome;
  constexpr std::size_t kLongestHeader = 256;
  if (!is_last && text.size() < kLongestHeader) return {kNeedsMore};
  if (!text.starts_with(kEventStart)) return {kOtherLayout};

  event = {.name_is_verbatim = true};
  Cursor header(text);
  if (!ScanHeader(header, event)) {
    // A line that was cut off would swallow the next one if it were taken for JSON.
    const bool next_is_near = text.substr(1, kLongestHeader).find(kEventStart) != kNotFound;
    const std::string_view line = text.substr(0, text.find('\n'));
    return {next_is_near && line.find('}') == kNotFound ? kDamaged : kOtherLayout};
  }

  const std::string_view rest = header.rest();
  const std::size_t name_length = rest.find(kAfterName);
  if (name_length == kNotFound) return {is_last ? kDamaged : kNeedsMore};
  event.name = rest.substr(0, name_length);
  if (event.name.find(kEventStart) != kNotFound) return {kDamaged};

  const std::string_view arguments = rest.substr(name_length + kAfterName.size());
  const std::size_t line_end = arguments.find('\n');
  std::string_view line = arguments.substr(0, line_end);
  while (line.ends_with(',') || line.ends_with('\r')) line.remove_suffix(1);
  if (event.category == "Node" && line_end != kNotFound && line.ends_with("}}")) {
    const Event header_only = event;
    if (SkimArguments(line, event)) {
      return {kEvent, static_cast<std::size_t>(line.data() + line.size() - text.data())};
    }
    event = header_only;
  }
  Cursor cursor(line);
  if (!ScanArguments(cursor, event)) {
    return {line_end == kNotFound && !is_last ? kNeedsMore : kDamaged};
  }
  return {kEvent, static_cast<std::size_t>(cursor.rest().data() - text.data())};
}

}  // namespace opmeter::onnxruntime
