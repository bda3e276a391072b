#include "formats/trace_json/flat_event.h"

#include <algorithm>

#include "formats/trace_json/byte_masks.h"

namespace opmeter::trace_json {
namespace {

// Each bit is set if an odd number of bits up to it are.
std::uint64_t RunningParity(std::uint64_t bits) {
  bits ^= bits << 1;
  bits ^= bits << 2;
  bits ^= bits << 4;
  bits ^= bits << 8;
  bits ^= bits << 16;
  return bits ^ bits << 32;
}

bool IsSpace(char c) { return static_cast<unsigned char>(c) <= ' '; }
bool IsDigitOrPoint(char c) { return (c >= '0' && c <= '9') || c == '.'; }

// Each method is false where the event is not of the plain form.
class Skimmer {
 public:
  Skimmer(std::string_view text, Event& event)
      : begin_(text.data()), end_(text.data() + text.size()), event_(event) {}

  // The event's length, or 0.
  std::size_t Skim() {
    std::uint64_t in_string = 0;
    for (const char* at = begin_ + 1; at < end_; at += kMaskWidth) {
      const std::uint64_t quotes = MaskOf(at, [](const char* p) { return BytesAt(p) == '"'; });
      in_string = RunningParity(quotes) ^ (0 - (in_string >> 63));
      const std::uint64_t signs = MaskOf(at, [](const char* p) {
        const Bytes bytes = BytesAt(p);
        return (bytes == ':') | (bytes == '{') | (bytes == '}');
      });
      const std::uint64_t oddities = MaskOf(at, [](const char* p) {
        const Bytes bytes = BytesAt(p);
        return (bytes == '\\') | (bytes == '\n');
      });
      for (std::uint64_t stops = (signs & ~in_string) | (oddities & in_string); stops != 0;
           stops &= stops - 1) {
        const char* const stop = at + std::countr_zero(stops);
        if (stop >= end_) return 0;
        if (*stop == '}' && !in_arguments_) return stop + 1 - begin_;
        if (!(*stop == ':' ? Member(stop) : Brace(stop))) return 0;
      }
    }
    return 0;
  }

 private:
  bool Brace(const char* at) {
    if (*at != '}') return at == arguments_;
    event_.arguments = {arguments_, at + 1};
    in_arguments_ = false;
    return true;
  }

  bool Member(const char* colon) {
    const std::string_view key(begin_, colon);
    if (!key.ends_with('"')) return false;
    if (in_arguments_) {
      if (key.ends_with(R"("name")")) return Value(colon, event_.given_name);
      if (key.ends_with(R"("correlation")")) return Value(colon, event_.correlation);
      if (key.ends_with(R"("Input Dims")") || key.ends_with(R"("Input dims")"))
        return Value(colon, event_.input_dims);
      return true;
    }
    if (key.ends_with(R"("ph")")) return Value(colon, event_.phase);
    if (key.ends_with(R"("cat")")) return Value(colon, event_.category);
    if (key.ends_with(R"("name")")) return Value(colon, event_.name);
    if (key.ends_with(R"("pid")")) return Value(colon, event_.process);
    if (key.ends_with(R"("tid")")) return Value(colon, event_.thread);
    if (key.ends_with(R"("ts")")) return Value(colon, event_.start);
    if (key.ends_with(R"("dur")")) return Value(colon, event_.duration);
    if (!key.ends_with(R"("args")")) return true;
    arguments_ = SkipSpace(colon + 1);
    return in_arguments_ = arguments_ != end_ && *arguments_ == '{';
  }

  // A string, a plain number, or arrays of those numbers.
  bool Value(const char* colon, std::string_view& value) const {
    const char* const start = SkipSpace(colon + 1);
    if (start == end_) return false;
    const char* at = start;
    if (*start == '"') {
      at = std::find(start + 1, end_, '"');
      if (at == end_) return false;
      value = {start + 1, at++};
    } else if (*start == '[') {
      int depth = 0;
      do {
        if (at == end_ || *at == '"') return false;
        depth += static_cast<int>(*at == '[') - static_cast<int>(*at == ']');
        ++at;
      } while (depth > 0);
      value = {start, at};
    } else {
      while (at != end_ && IsDigitOrPoint(*at)) ++at;
      if (at == start) return false;
      value = {start, at};
    }
    at = SkipSpace(at);
    return at != end_ && (*at == ',' || *at == '}');
  }

  const char* SkipSpace(const char* at) const {
    while (at != end_ && IsSpace(*at)) ++at;
    return at;
  }

  const char* begin_;
  const char* end_;
  Event& event_;
  const char* arguments_ = nullptr;
  bool in_arguments_ = false;
};

}  // namespace

Scan SkimEvent(std::string_view text, Event& event) {
  static constexpr Event kEmpty;
  event = kEmpty;
  const std::size_t length = text.starts_with('{') ? Skimmer(text, event).Skim() : 0;
  if (length == 0 || event.phase.empty()) return ScanEvent(text, event);
  return {Scan::Outcome::kEvent, length};
}

}  // namespace opmeter::trace_json
