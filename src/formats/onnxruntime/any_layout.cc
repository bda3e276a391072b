#include "formats/onnxruntime/any_layout.h"

namespace opmeter::onnxruntime {

trace_json::Scan ScanAnyLayout(std::string_view text, Event& event) {
  using enum trace_json::Scan::Outcome;
  trace_json::Event fields;
  const trace_json::Scan scan = trace_json::ScanEvent(text, fields);
  event = {};
  if (scan.outcome != kEvent || fields.phase != "X") return scan;
  const std::optional<trace_json::Interval> time = IntervalOf(fields);
  if (!time || time->start < Nanos(0) || fields.category.empty()) return {kDamaged, scan.length};
  event = {fields.category, fields.name, fields.process,
           fields.thread,   time->start, time->duration};
  ForEachArgument(fields, [&](std::string_view key, std::string_view value) {
    event.TakeArgument(key, value);
  });
  return scan;
}

}  // namespace opmeter::onnxruntime
