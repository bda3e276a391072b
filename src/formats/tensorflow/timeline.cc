#include "formats/tensorflow/timeline.h"

#include <map>
#include <optional>

#include "formats/tensorflow/step.h"
#include "formats/text.h"
#include "formats/trace_json/event_stream.h"
#include "formats/trace_json/names.h"

namespace opmeter::tensorflow {
namespace {

class Events {
 public:
  // False if the event is damaged.
  bool Add(const trace_json::Event& event) {
    const bool is_name = event.phase == "M" && event.name == "process_name";
    if (!is_name && event.phase != "X") return true;
    std::string name = trace_json::Unescape(event.given_name);
    if (event.process.empty() || name.empty()) return false;
    Device& device = devices_[{event.process.size(), std::string(event.process)}];
    if (is_name) {
      device.name = name.substr(0, name.ends_with(" Compute") ? name.rfind(' ') : kNotFound);
      return true;
    }
    const std::optional<trace_json::Interval> time = IntervalOf(event);
    if (!time || time->start < Nanos(0)) return false;
    device.calls.push_back({std::move(name),
                            event.name == "unknown" ? "" : trace_json::Unescape(event.name),
                            time->start, time->duration});
    ++calls_;
    return true;
  }

  std::size_t calls() const { return calls_; }

  // The calls of a process with no name might repeat any other's, so they count as damaged.
  std::vector<Device> TakeDevices(std::size_t& damaged) {
    std::vector<Device> devices;
    for (auto& [process, device] : devices_) {
      if (device.name.empty()) {
        damaged += device.calls.size();
      } else if (!device.calls.empty()) {
        devices.push_back(std::move(device));
      }
    }
    return devices;
  }

 private:
  // In the order of their numbers.
  std::map<std::pair<std::size_t, std::string>, Device> devices_;
  std::size_t calls_ = 0;
};

}  // namespace

bool IsTimeline(std::string_view head) {
  const auto has = [&](std::string_view text) { return head.find(text) != kNotFound; };
  return has("\"Allocators\"") && has(" Compute\"") && has("\"process_name\"");
}

Result<Profile> ReadTimeline(Input& input) {
  Events events;
  const auto add = [&](const trace_json::Event& event) { return events.Add(event); };
  OPMETER_ASSIGN(trace_json::Losses losses,
                 trace_json::ReadEvents(input, trace_json::ScanEvent, add));
  if (events.calls() == 0)
    return ExplainEmpty(losses, "it is a TensorFlow timeline with no operator in it");
  OPMETER_ASSIGN(Profile profile, ProfileOfStep(events.TakeDevices(losses.damaged), 0));
  WarnOfLosses(losses, profile.warnings);
  return profile;
}

}  // namespace opmeter::tensorflow
