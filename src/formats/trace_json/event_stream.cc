#include "formats/trace_json/event_stream.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "formats/content.h"
#include "formats/trace_json/event_array.h"

namespace opmeter::trace_json {
namespace {

constexpr auto kNotFound = std::string_view::npos;
constexpr std::string_view kSpace = " \t\r\n";
constexpr std::string_view kPhaseKey = "\"ph\"";

// Where the first object, or array of objects, begins. A Markdown fence or a log may come first.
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

class Stream {
 public:
  explicit Stream(Input& input) : input_(input) {}

  // False after the last event.
  Result<bool> Next(Event& event) {
    while (true) {
      OPMETER_ASSIGN(const bool found, SkipToToken());
      if (!found) return End(!lost_);
      if (input_.window().front() == ']') return End(false);
      const Scan scan = ScanEvent(input_.window(), event);
      if (scan.outcome == Scan::Outcome::kNeedsMore) {
        OPMETER_ASSIGN(const bool more, ExtendEvent(input_));
        if (more) continue;
        input_.Consume(input_.window().size());
        return End(true);
      }
      const bool whole = scan.outcome == Scan::Outcome::kEvent;
      input_.Consume(whole ? scan.length : 1);
      if (whole && !event.phase.empty()) {
        lost_ = false;
        last_event_ = input_.offset();
        return true;
      }
      // Some writers end the array with an empty object, to take up the last comma.
      if (whole && event.name.empty() && event.start.empty()) continue;
      if (!std::exchange(lost_, true)) ++losses_.damaged;
    }
  }

  // Reads to the end of the stream, which also has its compression checked.
  Result<Losses> Finish() {
    for (bool more = true; more && input_.offset() - losses_.end <= kMaxWholeSize;) {
      const std::string_view rest = input_.window();
      losses_.more_events = rest.find(kPhaseKey) != kNotFound;
      if (losses_.more_events) break;
      input_.Consume(rest.size() - std::min(rest.size(), kPhaseKey.size()));
      OPMETER_ASSIGN(more, input_.Extend());
    }
    losses_.cut_short |= input_.cut_short();
    return losses_;
  }

 private:
  bool End(bool cut_short) {
    losses_.cut_short = cut_short;
    losses_.end = input_.offset();
    return false;
  }

  // After damage the nesting is unknown, so only an opening brace can be trusted.
  Result<bool> SkipToToken() {
    while (true) {
      if (input_.offset() - last_event_ > 2 * kMaxEventSize) {
        return TooLarge(fmt::format("there is no event in the {} MiB from byte {}",
                                    2 * kMaxEventSize >> 20, last_event_));
      }
      const std::string_view window = input_.window();
      const auto token = std::ranges::find_if(window, [&](char c) {
        return lost_ ? c == '{' : c != ',' && static_cast<unsigned char>(c) > ' ';
      });
      input_.Consume(token - window.begin());
      if (token != window.end()) return true;
      OPMETER_ASSIGN(const bool more, input_.Extend());
      if (!more) return false;
    }
  }

  Input& input_;
  std::uint64_t last_event_ = input_.offset();
  bool lost_ = false;
  Losses losses_;
};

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
  if (!is_wrapped && text[json] != '[') return {};
  return text.substr(0, phase + kHeadSize);
}

Result<Losses> ReadEvents(Input& input, const std::function<bool(const Event&)>& add) {
  const std::size_t json = FindJson(Head(input));
  if (json == kNotFound) return Losses{.damaged = 1};
  input.Consume(json);
  OPMETER_TRY(EventArray::Open(input).status());
  Stream stream(input);
  Event event;
  std::size_t refused = 0;
  for (std::size_t count = 0;; ++count) {
    OPMETER_ASSIGN(const bool found, stream.Next(event));
    if (!found) break;
    if (count == kMaxSpans)
      return TooLarge(fmt::format("it has more events than the limit of {}", kMaxSpans));
    if (!add(event)) ++refused;
  }
  OPMETER_ASSIGN(Losses losses, stream.Finish());
  losses.damaged += refused;
  return losses;
}

void WarnOfLosses(const Losses& losses, std::vector<Warning>& warnings) {
  if (losses.cut_short) {
    warnings.push_back({"truncated", fmt::format("the file is cut short at byte {}; the events "
                                                 "before that were read",
                                                 losses.end)});
  }
  if (losses.damaged > 0) {
    warnings.push_back({"bad_records", fmt::format("{} damaged events, or stretches of other text, "
                                                   "were left out",
                                                   losses.damaged)});
  }
  if (losses.more_events) {
    warnings.push_back(
        {"trailing_data", fmt::format("what follows the trace, from byte {}, was not read; give "
                                      "each trace as a file of its own",
                                      losses.end)});
  }
}

Status ExplainEmpty(const Losses& losses, std::string_view otherwise) {
  if (losses.damaged > 0) {
    return BadInput(
        "its events are damaged, and no timed one is left; if a log has added text to its lines, "
        "remove that");
  }
  if (losses.cut_short)
    return BadInput("it is cut short before its first timed event; copy or record it again");
  return BadInput(otherwise);
}

}  // namespace opmeter::trace_json
