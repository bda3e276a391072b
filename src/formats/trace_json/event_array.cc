#include "formats/trace_json/event_array.h"

#include <fmt/format.h>

namespace opmeter::trace_json {
namespace {

constexpr auto kNotFound = std::string_view::npos;

// The length of the object, array or string that `text` starts with, or kNotFound if it is cut off.
std::size_t ValueLength(std::string_view text) {
  std::size_t depth = 0;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const char c = text[i];
    if (c == '"') {
      for (++i; i < text.size() && text[i] != '"'; ++i) {
        if (text[i] == '\\') ++i;
      }
      if (i < text.size() && depth == 0) return i + 1;
    } else if (c == '{' || c == '[') {
      ++depth;
    } else if ((c == '}' || c == ']') && --depth == 0) {
      return i + 1;
    }
  }
  return kNotFound;
}

// Consumes the value at the front of the input. Empty if the stream ends inside it.
Result<std::string_view> TakeValue(Input& input) {
  while (true) {
    const std::string_view window = input.window();
    if (const std::size_t length = ValueLength(window); length != kNotFound) {
      input.Consume(length);
      return window.substr(0, length);
    }
    OPMETER_ASSIGN(const bool more, ExtendEvent(input));
    if (!more) {
      input.Consume(input.window().size());
      return std::string_view();
    }
  }
}

// Consumes bytes until one satisfies `stop`. False if the stream ends first.
Result<bool> SkipUntil(Input& input, auto stop) {
  const std::uint64_t start = input.offset();
  while (true) {
    const std::string_view window = input.window();
    std::size_t length = 0;
    while (length < window.size() && !stop(window[length])) ++length;
    input.Consume(length);
    if (length < window.size()) return true;
    if (input.offset() - start > kMaxEventSize) {
      return TooLarge(
          fmt::format("there is no event in the {} MiB from byte {}", kMaxEventSize >> 20, start));
    }
    OPMETER_ASSIGN(const bool more, input.Extend());
    if (!more) return false;
  }
}

bool IsSpace(char c) { return c == ' ' || c == '\n' || c == '\r' || c == '\t'; }

// From inside the outer object, to the opening bracket of its events.
Status SeekTraceEvents(Input& input) {
  bool is_next = false;
  while (true) {
    OPMETER_ASSIGN(const bool found,
                   SkipUntil(input, [](char c) { return c == '"' || c == '{' || c == '['; }));
    if (!found) return BadInput("it is JSON with no \"traceEvents\" array");
    if (is_next && input.window().front() == '[') return {};
    OPMETER_ASSIGN(const std::string_view value, TakeValue(input));
    is_next = value == "\"traceEvents\"";
  }
}

}  // namespace

Result<bool> ExtendEvent(Input& input) {
  if (input.window().size() > kMaxEventSize) {
    return TooLarge(fmt::format("the event at byte {} is larger than the limit of {} MiB",
                                input.offset(), kMaxEventSize >> 20));
  }
  return input.Extend();
}

Result<EventArray> EventArray::Open(Input& input) {
  OPMETER_ASSIGN(const bool found, SkipUntil(input, [](char c) { return !IsSpace(c); }));
  const char first = found ? input.window().front() : '\0';
  if (first != '[' && first != '{')
    return BadInput("it does not start with a JSON array or object");
  if (first == '{') {
    input.Consume(1);
    OPMETER_TRY(SeekTraceEvents(input));
  }
  input.Consume(1);
  return EventArray(input, first == '{');
}

Result<bool> EventArray::Seek() {
  while (true) {
    OPMETER_ASSIGN(const bool found,
                   SkipUntil(*input_, [](char c) { return c != ',' && !IsSpace(c); }));
    if (!found) return false;
    const char first = input_->window().front();
    if (first == '{') return true;
    if (first == ']') {
      input_->Consume(1);
      closed_ = true;
      return false;
    }
    ++damaged_;
    OPMETER_TRY(SkipUntil(*input_, [](char c) { return c == '\n' || c == ','; }).status());
  }
}

Result<std::string_view> EventArray::Take() { return TakeValue(*input_); }

Status EventArray::SkipDamagedLine() {
  OPMETER_ASSIGN(const bool whole, SkipUntil(*input_, [](char c) { return c == '\n'; }));
  // A last line with no end is the cut, which is reported as such.
  if (whole) ++damaged_;
  return {};
}

Result<bool> EventArray::HasTrailingData() {
  if (wrapped_) return false;
  return SkipUntil(*input_, [](char c) { return !IsSpace(c); });
}

}  // namespace opmeter::trace_json
