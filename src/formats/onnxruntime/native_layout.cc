#include "formats/onnxruntime/native_layout.h"

#include <bit>
#include <cstring>

#include "core/profile/profile.h"
#include "formats/onnxruntime/any_layout.h"
#include "formats/text.h"
#include "formats/trace_json/byte_masks.h"

namespace opmeter::onnxruntime {
namespace {

constexpr std::string_view kEventStart = R"({"cat" : ")";
constexpr std::string_view kAfterName = R"(","args" : {)";

// Each method consumes what it matches from the front.
class Cursor {
 public:
  explicit Cursor(std::string_view text) : rest_(text) {}

  std::string_view rest() const { return rest_; }

  [[gnu::always_inline]] bool Literal(std::string_view expected) {
    if (rest_.size() < expected.size() ||
        std::memcmp(rest_.data(), expected.data(), expected.size()) != 0) {
      return false;
    }
    rest_.remove_prefix(expected.size());
    return true;
  }

  bool Digits(std::string_view& value) {
    std::size_t length = 0;
    while (length < rest_.size() && rest_[length] >= '0' && rest_[length] <= '9') ++length;
    return length > 0 && Front(length, value);
  }

  bool Microseconds(Nanos limit, Nanos& value) {
    constexpr std::size_t kMostDigits = 18;
    std::string_view digits;
    if (!Digits(digits) || digits.size() > kMostDigits) return false;
    std::int64_t count = 0;
    for (const char digit : digits) count = count * 10 + (digit - '0');
    if (count > limit.count() / 1000) return false;
    value = std::chrono::microseconds(count);
    return true;
  }

  // Up to the next quote, which stays.
  bool Text(std::string_view& value) { return Front(rest_.find('"'), value); }

  // An array or object whose strings hold no brackets, as in shapes and thread statistics.
  bool Nested(std::string_view& value) {
    int depth = 0;
    for (std::size_t i = 0; i < rest_.size() && rest_[i] != '\n'; ++i) {
      const char c = rest_[i];
      depth += static_cast<int>(c == '[' || c == '{') - static_cast<int>(c == ']' || c == '}');
      if (depth <= 0) return i > 0 && Front(i + 1, value);
    }
    return false;
  }

  // Such as [{"float":[1,3]}], or [].
  [[gnu::always_inline]] bool Shapes(std::string_view& value) {
    if (rest_.starts_with("[]")) return Front(2, value);
    for (std::size_t block = 0; block < rest_.size(); block += trace_json::kMaskWidth) {
      const std::uint64_t ends = trace_json::MaskOf(rest_.data() + block, [](const char* at) {
        return (trace_json::BytesAt(at) == '}') & (trace_json::BytesAt(at + 1) == ']');
      });
      const std::size_t length = block + std::countr_zero(ends) + 2;
      if (ends != 0) return length <= rest_.size() && Front(length, value);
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
         cursor.Literal(R"(","pid" :)") && cursor.Digits(event.process) &&
         cursor.Literal(R"(,"tid" :)") && cursor.Digits(event.thread) &&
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
    event.TakeArgument(key, value);
    cursor.Literal(",");
  }
  return true;
}

// One bit for each place at which a key that we want may end: me", pe", er" or ex".
std::uint64_t KeyEnds(const char* at) {
  return trace_json::MaskOf(at, [](const char* place) {
    const trace_json::Bytes first = trace_json::BytesAt(place);
    const trace_json::Bytes second = trace_json::BytesAt(place + 1);
    return (trace_json::BytesAt(place + 2) == '"') &
           ((((first == 'm') | (first == 'p')) & (second == 'e')) |
            ((first == 'e') & ((second == 'r') | (second == 'x'))));
  });
}

// `key` runs up to the closing quote of what may be a key, and `rest` starts there.
bool TakeIfWanted(std::string_view key, std::string_view rest, Event& event) {
  Cursor value(rest);
  // Another event starts on this line.
  if (key.ends_with("\"name")) return false;
  // It is the end of a value, or else a key with other spacing.
  if (!value.Literal("\" : ")) return !Trim(rest.substr(1)).starts_with(':');
  if (key.ends_with("\"input_type_shape")) return value.Shapes(event.input_shapes);
  if (key.ends_with("\"output_type_shape")) return value.Shapes(event.output_shapes);
  if (key.ends_with("\"op_name")) return value.Literal("\"") && value.Text(event.type);
  if (key.ends_with("\"provider")) return value.Literal("\"") && value.Text(event.provider);
  if (key.ends_with("\"node_index")) return value.Literal("\"") && value.Text(event.node_index);
  return true;
}

// Nine tenths of a node's line are arguments that we do not use, in no fixed order. This picks out
// the others without stepping through them.
bool SkimArguments(std::string_view line, Event& event) {
  for (std::size_t block = 0; block < line.size(); block += trace_json::kMaskWidth) {
    for (std::uint64_t ends = KeyEnds(line.data() + block); ends != 0; ends &= ends - 1) {
      const std::size_t quote = block + std::countr_zero(ends) + 2;
      if (quote >= line.size()) break;
      if (!TakeIfWanted(line.substr(0, quote), line.substr(quote), event)) return false;
    }
  }
  return true;
}

}  // namespace

trace_json::Scan ScanEvent(std::string_view text, Event& event) {
  using enum trace_json::Scan::Outcome;
  static constexpr Event kEmpty;
  event = kEmpty;
  Cursor header(text);
  if (!ScanHeader(header, event)) return ScanAnyLayout(text, event);

  const std::string_view rest = header.rest();
  const std::size_t quote = std::min(rest.find('"'), rest.size());
  // An event whose arguments were stripped.
  if (rest.substr(quote).starts_with("\"},")) return ScanAnyLayout(text, event);
  const std::size_t name_length = rest.find(kAfterName, quote);
  event.name = rest.substr(0, name_length);
  if (event.name.find(kEventStart) != kNotFound) return ScanAnyLayout(text, event);
  if (name_length == kNotFound) {
    const trace_json::Scan scan = ScanAnyLayout(text, event);
    return scan.outcome == kEvent ? scan : trace_json::Scan{kNeedsMore};
  }

  const std::string_view arguments = rest.substr(name_length + kAfterName.size());
  const auto up_to = [&](const char* end) { return static_cast<std::size_t>(end - text.data()); };
  // Bounded, as a file may have lost its line ends.
  constexpr std::size_t kLongestSkim = 4096;
  if (const std::size_t end = arguments.substr(0, kLongestSkim).find('\n');
      end != kNotFound && event.category == "Node") {
    std::string_view line = arguments.substr(0, end);
    while (line.ends_with(',') || line.ends_with('\r')) line.remove_suffix(1);
    if (line.ends_with("}}") && SkimArguments(line, event) && !event.type.empty())
      return {kEvent, up_to(line.data() + line.size())};
    event = {event.category, event.name, event.process, event.thread, event.start, event.duration};
  }
  Cursor cursor(arguments);
  if (ScanArguments(cursor, event)) return {kEvent, up_to(cursor.rest().data())};

  // Taken for JSON, a line that was cut off inside an array would swallow the events that follow.
  const auto before = [&](std::size_t at) {
    return at == kNotFound ? text : text.substr(0, up_to(&arguments[at]));
  };
  const std::size_t next = arguments.find(kEventStart);
  const trace_json::Scan scan = ScanAnyLayout(before(next), event);
  if (scan.outcome == kEvent) return scan;
  const std::size_t end = std::min(arguments.find('\n'), next);
  const bool may_go_on = next == kNotFound && (end == kNotFound || scan.outcome == kNeedsMore);
  if (may_go_on && arguments.size() < kLongestSkim) return {kNeedsMore};
  return end == kNotFound ? scan : trace_json::Scan{kDamaged, before(end).size()};
}

}  // namespace opmeter::onnxruntime
