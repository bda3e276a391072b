#include "formats/tensorflow/timeline.h"

#include <fmt/format.h>
#include <simdjson.h>

#include <cmath>
#include <map>
#include <optional>

#include "formats/content.h"
#include "formats/tensorflow/step.h"
#include "formats/trace_json/event_array.h"

namespace opmeter::tensorflow {
namespace {

using Value = simdjson::simdjson_result<simdjson::dom::element>;

constexpr auto kNotFound = std::string_view::npos;
constexpr std::string_view kSpace = " \t\r\n";

std::string_view TextOf(const Value& value) {
  std::string_view text;
  return value.get(text) == simdjson::SUCCESS ? text : "";
}

std::optional<Nanos> TimeOf(const Value& value, Nanos limit) {
  double micros = 0;
  if (value.get(micros) != simdjson::SUCCESS || micros < 0 ||
      micros >= static_cast<double>(limit.count()) / 1000) {
    return std::nullopt;
  }
  // TensorFlow writes whole microseconds.
  return std::chrono::microseconds(std::llround(micros));
}

class Events {
 public:
  // False if the event is damaged.
  bool Add(std::string_view text) {
    const Value event = parser_.parse(text.data(), text.size());
    if (event.error() != simdjson::SUCCESS) return false;
    const std::string_view phase = TextOf(event["ph"]);
    const bool is_name = phase == "M" && TextOf(event["name"]) == "process_name";
    if (!is_name && phase != "X") return true;
    double process = 0;
    std::string_view name = TextOf(event["args"]["name"]);
    if (event["pid"].get(process) != simdjson::SUCCESS || name.empty()) return false;
    if (is_name) {
      if (name.ends_with(" Compute")) name = name.substr(0, name.rfind(' '));
      devices_[process].name = name;
      return true;
    }
    const std::optional<Nanos> start = TimeOf(event["ts"], kMaxTimestamp);
    const std::optional<Nanos> duration = TimeOf(event["dur"], kMaxDuration);
    if (!start || !duration) return false;
    const std::string_view type = TextOf(event["name"]);
    devices_[process].calls.push_back(
        {std::string(name), std::string(type == "unknown" ? "" : type), *start, *duration});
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
  simdjson::dom::parser parser_;
  std::map<double, Device> devices_;
  std::size_t calls_ = 0;
};

// Such as a Markdown fence.
void SkipLeadingText(Input& input) {
  const std::string_view head = Head(input);
  const std::size_t events = head.find("\"traceEvents\"");
  if (StartsAsJson(head) || events == kNotFound) return;
  if (const std::size_t brace = head.rfind('{', events); brace != kNotFound) input.Consume(brace);
}

}  // namespace

bool StartsAsJson(std::string_view head) {
  std::size_t first = head.find_first_not_of(kSpace);
  if (first != kNotFound && head[first] == '[') first = head.find_first_not_of(kSpace, first + 1);
  return first != kNotFound && head[first] == '{';
}

bool IsTimeline(std::string_view head) {
  const auto has = [&](std::string_view text) { return head.find(text) != kNotFound; };
  return has("\"Allocators\"") && has(" Compute\"") && has("\"process_name\"");
}

Result<Profile> ReadTimeline(Input& input) {
  SkipLeadingText(input);
  OPMETER_ASSIGN(trace_json::EventArray array, trace_json::EventArray::Open(input));
  Events events;
  while (true) {
    OPMETER_ASSIGN(const bool found, array.Seek());
    if (!found) break;
    OPMETER_ASSIGN(const std::string_view text, array.Take());
    if (!text.empty() && !events.Add(text)) array.CountDamaged();
    if (events.calls() > kMaxSpans) {
      return TooLarge(fmt::format("it has more operator calls than the limit of {}", kMaxSpans));
    }
  }
  const bool cut_short = array.cut_short() || input.cut_short();
  std::size_t damaged = array.damaged();
  if (cut_short && events.calls() == 0 && damaged == 0) {
    return BadInput("it is cut short before its first operator event");
  }
  std::vector<Device> devices = events.TakeDevices(damaged);
  OPMETER_ASSIGN(Profile profile, ProfileOfStep(std::move(devices), damaged));
  if (cut_short) {
    profile.warnings.push_back(
        {"truncated", fmt::format("the file is cut short at byte {}, so operators may be missing",
                                  input.offset())});
  }
  return profile;
}

}  // namespace opmeter::tensorflow
