#include "formats/trace_json/opening.h"

#include <fmt/format.h>

#include "formats/content.h"
#include "formats/text.h"
#include "formats/trace_json/event.h"

namespace opmeter::trace_json {
namespace {

constexpr std::string_view kSpace = " \t\r\n";

// Where the first object, or array of objects, begins.
std::size_t FindJson(std::string_view head) {
  for (std::size_t at = head.find('{'); at != kNotFound; at = head.find('{', at + 1)) {
    const std::size_t next = head.find_first_not_of(kSpace, at + 1);
    if (next == kNotFound || head[next] != '"') continue;
    // This is an inner object, so something hides the outer one.
    if (head.substr(0, at).find("\"traceEvents\":") != kNotFound) break;
    const std::size_t before = head.substr(0, at).find_last_not_of(kSpace);
    return before != kNotFound && head[before] == '[' ? before : at;
  }
  return kNotFound;
}

bool StartsWithEvent(std::string_view text) {
  Event event;
  // ONNX Runtime's own, whose name may not be escaped.
  return text.starts_with(R"({"cat" : ")") ||
         (ScanEvent(text, event).outcome == Scan::Outcome::kEvent && !event.name.empty());
}

// Where the array of events opens in this object.
std::size_t FindEvents(std::string_view object) {
  int depth = 0;
  std::string_view key;
  for (std::size_t i = 0; i < object.size(); ++i) {
    const char c = object[i];
    if (c == '"') {
      const std::size_t start = ++i;
      while (i < object.size() && object[i] != '"') i += object[i] == '\\' ? 2 : 1;
      key = object.substr(start, i - start);
    } else if (c == '[' && depth == 1 && key == "traceEvents") {
      return i;
    }
    depth += static_cast<int>(c == '[' || c == '{') - static_cast<int>(c == ']' || c == '}');
  }
  return kNotFound;
}

}  // namespace

std::string_view Opening(Input& input) {
  std::string_view text = Head(input);
  const std::size_t json = FindJson(text);
  if (text.substr(0, json).find('\0') != kNotFound) return {};
  // A trace whose lines have a prefix is claimed, so that reading it can name the cause.
  if (json == kNotFound) return text.find("\"ph\": \"") != kNotFound ? text : "";
  // A distributed job's metadata can be longer than the head.
  if (text[json] == '{' && text.find_first_not_of(kSpace) == json &&
      text.find(kPhaseKey) == kNotFound) {
    const Result<std::string_view> more = input.Peek(kMaxEventSize);
    if (!more.ok()) return {};
    text = more->substr(0, kMaxEventSize);
  }
  const std::size_t phase = text.find(kPhaseKey, json);
  const bool is_wrapped = text.find("\"traceEvents\"", json) != kNotFound;
  if (phase == kNotFound) return is_wrapped ? text : "";
  if (!is_wrapped && text[json] != '[' && !StartsWithEvent(text.substr(json))) return {};
  return text.substr(0, phase + kHeadSize);
}

Result<Layout> SkipToEvents(Input& input) {
  const std::size_t json = FindJson(Head(input));
  if (json == kNotFound) return Layout::kLost;
  input.Consume(json);
  if (StartsWithEvent(Head(input))) return Layout::kLines;
  std::size_t bracket = 0;
  while (input.window().front() == '{' && (bracket = FindEvents(input.window())) == kNotFound) {
    if (input.window().size() > kMaxEventSize)
      return TooLarge(fmt::format("there is no event in its first {} MiB", kMaxEventSize >> 20));
    OPMETER_ASSIGN(const bool more, input.Extend());
    if (!more) return BadInput("it is JSON with no \"traceEvents\" array");
  }
  input.Consume(bracket + 1);
  return Layout::kArray;
}

}  // namespace opmeter::trace_json
