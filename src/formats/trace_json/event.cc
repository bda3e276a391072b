#include "formats/trace_json/event.h"

#include <algorithm>
#include <array>
#include <bit>
#include <charconv>
#include <cmath>
#include <cstring>

#include "core/profile/profile.h"

namespace opmeter::trace_json {
namespace {

constexpr int kMaxDepth = 64;

constexpr auto kEndsWord = [] {
  std::array<bool, 256> ends{};
  for (std::size_t c = 0; c <= ' '; ++c) ends[c] = true;
  for (const char c : std::string_view(",:\"[]{}")) ends[static_cast<unsigned char>(c)] = true;
  return ends;
}();

// The lowest set bit is in the lowest byte of `word` that equals `c`.
std::uint64_t Matches(std::uint64_t word, unsigned char c) {
  constexpr std::uint64_t kOnes = 0x0101010101010101;
  word ^= kOnes * c;
  return (word - kOnes) & ~word & (kOnes << 7);
}

[[gnu::always_inline]] inline const char* FindQuoteOrBackslash(const char* at, const char* end) {
  static_assert(std::endian::native == std::endian::little);
  for (std::uint64_t word = 0; end - at >= 8; at += 8) {
    std::memcpy(&word, at, 8);
    if (const std::uint64_t found = Matches(word, '"') | Matches(word, '\\'); found != 0)
      return at + std::countr_zero(found) / 8;
  }
  while (at != end && *at != '"' && *at != '\\') ++at;
  return at;
}

// Inlining is forced, as most values are so short that a call costs as much as reading them.
// Each step is false where the text is not what it expects, and leaves the cursor there.
class Cursor {
 public:
  explicit Cursor(std::string_view text) : at_(text.data()), end_(text.data() + text.size()) {}

  const char* at() const { return at_; }
  bool at_end() const { return at_ == end_; }

  // Skips white space. Zero at the end.
  char Next() {
    const char* at = at_;
    while (at != end_ && static_cast<unsigned char>(*at) <= ' ') ++at;
    at_ = at;
    return at == end_ ? '\0' : *at;
  }

  // `member` is given each key, and must pass over its value.
  bool Object(auto member) {
    if (!Take('{')) return false;
    if (Take('}')) return true;
    do {
      std::string_view key;
      if (Next() != '"' || !String(key) || !Take(':') || !member(key)) return false;
    } while (Take(','));
    return Take('}');
  }

  [[gnu::always_inline]] bool Value(std::string_view& text, int depth = 0) {
    const char first = Next();
    if (first == '"') return String(text);
    const char* const start = at_;
    const bool whole = first == '[' || first == '{' ? Nested(depth + 1) : Word();
    text = {start, at_};
    return whole;
  }

 private:
  bool Take(char c) {
    if (Next() != c) return false;
    ++at_;
    return true;
  }

  [[gnu::always_inline]] bool String(std::string_view& text) {
    const char* const start = at_ + 1;
    const char* at = FindQuoteOrBackslash(start, end_);
    while (end_ - at >= 2 && *at == '\\') at = FindQuoteOrBackslash(at + 2, end_);
    const bool closed = at != end_ && *at == '"';
    text = {start, at};
    at_ = closed ? at + 1 : end_;
    return closed;
  }

  bool Word() {
    const char* const start = at_;
    const char* at = start;
    while (at != end_ && !kEndsWord[static_cast<unsigned char>(*at)]) ++at;
    at_ = at;
    return at != start;
  }

  [[gnu::noinline]] bool Nested(int depth) {
    if (depth > kMaxDepth) return false;
    std::string_view unused;
    if (!Take('[')) return Object([&](std::string_view) { return Value(unused, depth); });
    if (Take(']')) return true;
    do {
      if (!Value(unused, depth)) return false;
    } while (Take(','));
    return Take(']');
  }

  const char* at_;
  const char* end_;
};

bool ScanArgument(Cursor& cursor, std::string_view key, Event& event) {
  std::string_view value;
  if (!cursor.Value(value)) return false;
  if (key == "name") event.given_name = value;
  if (key == "correlation") event.correlation = value;
  if (key == "Input Dims" || key == "Input dims") event.input_dims = value;
  return true;
}

bool ScanField(Cursor& cursor, std::string_view key, Event& event) {
  if (key == "args" && cursor.Next() == '{') {
    const char* const start = cursor.at();
    const bool whole =
        cursor.Object([&](std::string_view name) { return ScanArgument(cursor, name, event); });
    event.arguments = {start, cursor.at()};
    return whole;
  }
  std::string_view value;
  if (!cursor.Value(value)) return false;
  if (key == "ph") event.phase = value;
  if (key == "cat") event.category = value;
  if (key == "name") event.name = value;
  if (key == "pid") event.process = value;
  if (key == "tid") event.thread = value;
  if (key == "ts") event.start = value;
  if (key == "dur") event.duration = value;
  return true;
}

// In integers, since a double cannot hold an epoch time in nanoseconds.
std::optional<Nanos> ParsePlainDecimal(std::string_view text) {
  const char* const end = text.data() + text.size();
  constexpr std::size_t kMostDigits = 18;
  const char* const limit = text.data() + std::min(text.size(), kMostDigits);
  const char* at = text.data();
  std::int64_t whole = 0;
  for (; at != limit && *at >= '0' && *at <= '9'; ++at) whole = whole * 10 + (*at - '0');
  if (at == text.data() || whole >= kMaxTimestamp.count() / 1000) return std::nullopt;
  std::int64_t tenths = 0;  // Of a nanosecond.
  if (at != end && *at != '.') return std::nullopt;
  if (at != end) ++at;
  for (std::int64_t weight = 1000; at != end; ++at, weight /= 10) {
    if (*at < '0' || *at > '9') return std::nullopt;
    tenths += weight * (*at - '0');
  }
  return Nanos(whole * 1000 + (tenths + 5) / 10);
}

}  // namespace

Scan ScanEvent(std::string_view text, Event& event) {
  using enum Scan::Outcome;
  event = {};
  Cursor cursor(text);
  if (!cursor.Object([&](std::string_view key) { return ScanField(cursor, key, event); }))
    return {cursor.at_end() ? kNeedsMore : kDamaged, 1};
  const auto length = static_cast<std::size_t>(cursor.at() - text.data());
  if (!event.phase.empty()) return {kEvent, length};
  // Some writers end the array with an empty object, to take up the last comma.
  return {event.name.empty() && event.start.empty() ? kFiller : kDamaged, length};
}

void ForEachArgument(const Event& event,
                     const std::function<void(std::string_view, std::string_view)>& visit) {
  Cursor cursor(event.arguments);
  cursor.Object([&](std::string_view key) {
    std::string_view value;
    const bool whole = cursor.Value(value);
    visit(key, value);
    return whole;
  });
}

std::optional<Nanos> ParseMicroseconds(std::string_view text) {
  if (text.empty()) return std::nullopt;
  if (const std::optional<Nanos> time = ParsePlainDecimal(text)) return time;
  const char* const end = text.data() + text.size();
  double micros = 0;
  const auto [at, error] = std::from_chars(text.data(), text.data() + text.size(), micros);
  // Written so that a NaN fails.
  const bool in_range = std::abs(micros) * 1000 < static_cast<double>(kMaxTimestamp.count());
  if (error != std::errc() || at != end || !in_range) return std::nullopt;
  const double whole = std::floor(micros);
  return Nanos(std::llround(whole) * 1000 + std::llround((micros - whole) * 1000));
}

std::optional<Interval> IntervalOf(const Event& event) {
  const std::optional<Nanos> start = ParseMicroseconds(event.start);
  const std::optional<Nanos> duration = ParseMicroseconds(event.duration);
  if (!start || !duration || *duration < Nanos(0) || *duration > kMaxDuration) return std::nullopt;
  return Interval{*start, *duration};
}

}  // namespace opmeter::trace_json
