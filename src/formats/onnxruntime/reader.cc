#include "formats/onnxruntime/reader.h"

#include <fmt/format.h>

#include "formats/content.h"
#include "formats/onnxruntime/any_layout.h"
#include "formats/onnxruntime/collector.h"
#include "formats/onnxruntime/native_layout.h"
#include "formats/trace_json/event_array.h"

namespace opmeter::onnxruntime {
namespace {

using trace_json::EventArray;

Result<Scan> ScanWholeEvent(Input& input, Event& event) {
  for (bool is_last = false;;) {
    const Scan scan = ScanNativeEvent(input.window(), is_last, event);
    if (scan.outcome != Scan::Outcome::kNeedsMore) return scan;
    OPMETER_ASSIGN(const bool more, trace_json::ExtendEvent(input));
    is_last = !more;
  }
}

// Whether there is an event to use.
Result<bool> ReadEvent(Input& input, EventArray& array, JsonParser& json, Event& event) {
  OPMETER_ASSIGN(const Scan scan, ScanWholeEvent(input, event));
  if (scan.outcome == Scan::Outcome::kEvent) {
    input.Consume(scan.length);
    return true;
  }
  if (scan.outcome == Scan::Outcome::kDamaged) {
    OPMETER_TRY(array.SkipDamagedLine());
    return false;
  }
  OPMETER_ASSIGN(const std::string_view text, array.Take());
  if (text.empty()) return false;
  const JsonParser::Outcome outcome = json.ParseEvent(text, event);
  if (outcome == JsonParser::Outcome::kDamaged) array.CountDamaged();
  return outcome == JsonParser::Outcome::kEvent;
}

}  // namespace

bool Recognises(Input& input) {
  const std::string_view head = Head(input);
  const auto has = [&](std::string_view text) { return head.find(text) != std::string_view::npos; };
  const std::size_t first = head.find_first_not_of(" \t\r\n");
  if (first == std::string_view::npos || (head[first] != '[' && head[first] != '{')) return false;
  // Users give their own spans in other traces names like "model_run".
  return has("_kernel_time\"") ||
         (has("\"Session\"") &&
          (has("\"model_run\"") || has("\"session_initialization\"") || has("\"model_loading_")));
}

Result<Profile> Read(Input& input) {
  OPMETER_ASSIGN(EventArray array, EventArray::Open(input));
  Collector collector;
  JsonParser json;
  Event event;
  while (true) {
    OPMETER_ASSIGN(const bool found, array.Seek());
    if (!found) break;
    OPMETER_ASSIGN(const bool usable, ReadEvent(input, array, json, event));
    if (usable) OPMETER_TRY(collector.Add(event));
  }
  OPMETER_ASSIGN(const bool trailing, array.HasTrailingData());
  const std::size_t damaged = array.damaged() + collector.incomplete();

  Result<Profile> profile = std::move(collector).Finish(damaged > 0);
  if (!profile.ok()) {
    if (damaged > 0)
      return BadInput(
          fmt::format("{} of its events are damaged, and no operator event is left", damaged));
    if (array.cut_short()) return BadInput("it is cut short before its first operator event");
    return profile;
  }
  std::vector<Warning>& warnings = profile->warnings;
  if (array.cut_short() || input.cut_short()) {
    warnings.insert(
        warnings.begin(),
        {"truncated",
         fmt::format("the file is cut short at byte {}; the events before that were read",
                     input.offset())});
  }
  if (damaged > 0) {
    warnings.push_back(
        {"bad_records",
         fmt::format(
             "{} damaged events were left out; a run that lost an operator counts as failed",
             damaged)});
  }
  if (trailing) {
    warnings.push_back(
        {"trailing_data", fmt::format("what follows the profile, from byte {}, was not read; give "
                                      "each profile as a file of its own",
                                      input.offset())});
  }
  return profile;
}

}  // namespace opmeter::onnxruntime
