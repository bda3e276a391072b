#include "formats/kineto/reader.h"

#include <algorithm>

#include "formats/kineto/collector.h"
#include "formats/trace_json/event_stream.h"
#include "formats/trace_json/flat_event.h"
#include "formats/trace_json/opening.h"

namespace opmeter::kineto {
namespace {

// A trace begins with all of the machine's GPUs, so they give a name only if they are alike.
std::string DeviceIn(std::string_view text) {
  constexpr std::string_view kName = R"("name": ")";
  text.remove_prefix(std::min(text.find(R"("deviceProperties")"), text.size()));
  if (text.find(']') == std::string_view::npos) return "";
  text = text.substr(0, text.find(']'));
  std::string_view device;
  for (std::size_t at = 0; (at = text.find(kName, at)) != std::string_view::npos;) {
    at += kName.size();
    const std::string_view name = text.substr(at, text.find('"', at) - at);
    if (!device.empty() && name != device) return "";
    device = name;
  }
  return std::string(device);
}

}  // namespace

bool Recognises(Input& input) {
  const std::string_view opening = trace_json::Opening(input);
  const auto marks = {"\"cpu_op\"",       "\"External id\"",      "\"external id\"",
                      "\"cuda_runtime\"", "\"deviceProperties\"", "\"python_function\"",
                      "\"ProfilerStep#",  "\"PyTorch Profiler\""};
  return std::ranges::any_of(
      marks, [&](const char* mark) { return opening.find(mark) != std::string_view::npos; });
}

Result<std::vector<Profile>> Read(Input& input) {
  const std::string device = DeviceIn(trace_json::Opening(input));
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
  if (!device.empty() && !profile.kernels.empty())
    profile.source.settings.push_back({"device", device});
  trace_json::WarnOfLosses(losses, profile.warnings);
  return profiles;
}

}  // namespace opmeter::kineto
