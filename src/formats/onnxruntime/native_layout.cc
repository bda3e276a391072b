#include "formats/onnxruntime/native_layout.h"

#include <charconv>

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
    if (key == "node_index") event.node_index = value;
    if (key == "input_type_shape") event.input_shapes = value;
    if (key == "output_type_shape") event.has_no_output = value == "[]";
    cursor.Literal(",");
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
  Cursor cursor(arguments.substr(0, line_end));
  if (!ScanArguments(cursor, event)) {
    return {line_end == kNotFound && !is_last ? kNeedsMore : kDamaged};
  }
  return {kEvent, static_cast<std::size_t>(cursor.rest().data() - text.data())};
}

}  // namespace opmeter::onnxruntime
