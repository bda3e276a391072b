#include "formats/kineto/reader.h"

#include <algorithm>

#include "formats/kineto/collector.h"
#include "formats/trace_json/event_stream.h"
#include "formats/trace_json/flat_event.h"
#include "formats/trace_json/opening.h"

namespace opmeter::kineto {

bool Recognises(Input& input) {
  const std::string_view opening = trace_json::Opening(input);
  const auto marks = {"\"cpu_op\"",       "\"External id\"",      "\"external id\"",
                      "\"cuda_runtime\"", "\"deviceProperties\"", "\"python_function\"",
                      "\"ProfilerStep#",  "\"PyTorch Profiler\""};
  return std::ranges::any_of(
      marks, [&](const char* mark) { return opening.find(mark) != std::string_view::npos; });
}

Result<std::vector<Profile>> Read(Input& input) {
  Collector collector(trace_json::SpansToReserve(input));
  const auto add = [&](const trace_json::Event& event) { return collector.Add(event); };
  OPMETER_ASSIGN(const trace_json::Losses losses,
                 trace_json::ReadEvents(input, trace_json::SkimEvent, add));
  std::vector<Profile> profiles;
  Profile& profile = profiles.emplace_back(std::move(collector).Finish());
  if (profile.spans.empty() && profile.kernels.empty()) {
    return trace_json::ExplainEmpty(
        losses,
        "it is a PyTorch trace with no operator or kernel in any step; profile with "
        "ProfilerActivity.CPU, and run the model during the schedule's active steps");
  }
  trace_json::WarnOfLosses(losses, profile.warnings);
  return profiles;
}

}  // namespace opmeter::kineto
