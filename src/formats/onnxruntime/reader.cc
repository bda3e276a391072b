#include "formats/onnxruntime/reader.h"

#include "formats/onnxruntime/collector.h"
#include "formats/onnxruntime/native_layout.h"
#include "formats/trace_json/event_stream.h"
#include "formats/trace_json/opening.h"

namespace opmeter::onnxruntime {

bool Recognises(Input& input) {
  const std::string_view head = trace_json::Opening(input);
  const auto has = [&](std::string_view text) { return head.find(text) != std::string_view::npos; };
  // Users give their own spans in other traces names like "model_run".
  return has("_kernel_time\"") ||
         (has("\"Session\"") &&
          (has("\"model_run\"") || has("\"session_initialization\"") || has("\"model_loading_")));
}

Result<Profile> Read(Input& input) {
  Collector collector(trace_json::SpansToReserve(input));
  const auto add = [&](const Event& event) { return collector.Add(event); };
  OPMETER_ASSIGN(const trace_json::Losses losses, trace_json::ReadEvents(input, ScanEvent, add));
  if (collector.empty())
    return ExplainEmpty(losses, "it has no operator events; run the model before profiling ends");
  Profile profile = std::move(collector).Finish(losses.damaged > 0);
  WarnOfLosses(losses, profile.warnings);
  return profile;
}

}  // namespace opmeter::onnxruntime
