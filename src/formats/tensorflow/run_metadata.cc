#include "formats/tensorflow/run_metadata.h"

#include <fmt/format.h>

#include <algorithm>
#include <optional>

#include "formats/tensorflow/field_start.h"
#include "formats/tensorflow/run_metadata.pb.h"
#include "formats/tensorflow/step.h"
#include "formats/text.h"
#include "formats/text_proto.h"

namespace opmeter::tensorflow {
namespace {

using std::chrono::microseconds;
using text_proto::FindBlock;

// Whether this is the start of a StepStats, which is its first device's name.
bool StartsWithDevice(std::string_view bytes) {
  const std::string_view name = LeadingField(LeadingField(bytes, 1).value, 1).value;
  return std::ranges::any_of(
      std::initializer_list<std::string_view>{"/job:", "/device:", "/host:", "/cpu:", "/gpu:"},
      [&](std::string_view prefix) { return name.starts_with(prefix); });
}

// What stands between " = " and "(" in "name = Type(inputs)".
std::optional<std::string> TypeInLabel(const std::string& label) {
  const std::size_t equals = label.find(" = ");
  const std::size_t end = label.find('(', equals);
  if (end == kNotFound) return std::nullopt;
  return label.substr(equals + 3, end - equals - 3);
}

// A kernel is named "node:Type", and a copy "node:MEMCPYHtoD" or "node:Type:MEMCPYHtoD". Later
// versions put that in the label, between "@@" and "#".
Call KernelCall(const stored::NodeStats& node) {
  std::string_view name = node.node_name();
  const std::string_view label = node.timeline_label();
  if (const std::size_t mark = label.find("@@"); mark != kNotFound && mark + 2 < label.size()) {
    name = label.substr(mark + 2);
  }
  name = name.substr(0, name.find('#'));
  const std::size_t colon = name.find(':');
  const bool is_cpp_name = name.find("::") != kNotFound;
  if (colon == kNotFound || is_cpp_name) return {std::string(name)};
  return {std::string(name.substr(0, colon)), std::string(name.substr(name.rfind(':') + 1))};
}

bool IsWithin(std::int64_t micros, Nanos limit) {
  return micros >= 0 && micros < std::chrono::floor<microseconds>(limit).count();
}

Call CallOf(const stored::NodeStats& node, View view) {
  Call call = view == View::kExecutor
                  ? Call{node.node_name(), TypeInLabel(node.timeline_label()).value_or("")}
                  : KernelCall(node);
  call.start = microseconds(node.all_start_micros());
  call.duration = microseconds(node.all_end_rel_micros());
  // Only newer executors fill in the nanoseconds. Each microsecond figure is a truncated clock.
  const auto refines = [](std::int64_t fine, Nanos coarse) {
    return fine > 0 && Nanos(fine) > coarse - microseconds(1) &&
           Nanos(fine) < coarse + microseconds(1);
  };
  if (refines(node.all_start_nanos(), call.start) &&
      refines(node.all_end_rel_nanos(), call.duration)) {
    call.start = Nanos(node.all_start_nanos());
    call.duration = Nanos(node.all_end_rel_nanos());
  }
  return call;
}

// Nothing if the figures are impossible.
std::optional<std::int64_t> MemoryOf(const stored::NodeStats& node) {
  constexpr std::int64_t kMost = std::int64_t{1} << 48;
  const auto possible = [](std::int64_t bytes) { return bytes >= -kMost && bytes <= kMost; };
  std::int64_t sum = 0;
  for (const stored::MemoryUsed& used : node.memory()) {
    if (!possible(used.total_bytes())) return std::nullopt;
    sum += used.total_bytes();
    if (!possible(sum)) return std::nullopt;
  }
  return sum;
}

// With StatSummarizer's names and whole microseconds.
StepStat StatOf(const stored::NodeStats& node, View view, std::int64_t memory) {
  const std::string& name = node.node_name();
  StepStat row{RunId{0},
               name,
               "<>",
               microseconds(node.all_start_micros()),
               microseconds(node.all_end_rel_micros()),
               memory};
  const auto colons = std::ranges::count(name, ':');
  const bool is_copy = view == View::kCopies;
  if (!is_copy && view != View::kAllStreams) {
    row.type = TypeInLabel(node.timeline_label()).value_or(row.type);
  } else if (colons == 1 || (colons == 2 && is_copy)) {
    row.name = name.substr(0, name.find(':')) + (is_copy ? " [MemCpy]" : " [Kernel]");
    row.type = "gpu:" + name.substr(name.rfind(':') + 1);
  }
  return row;
}

Result<Profile> ProfileOf(const stored::StepStats& step) {
  std::vector<Device> devices;
  std::vector<StepStat> stats;
  std::size_t damaged = 0;
  for (const stored::DeviceStats& device : step.dev_stats()) {
    const View view = ViewOf(device.device());
    if (view == View::kHostTrace) continue;
    std::vector<Call>& calls = devices.emplace_back(Device{device.device()}).calls;
    for (const stored::NodeStats& node : device.node_stats()) {
      const std::optional<std::int64_t> memory = MemoryOf(node);
      if (!memory || !IsWithin(node.all_start_micros(), kMaxTimestamp) ||
          !IsWithin(node.all_end_rel_micros(), kMaxDuration)) {
        ++damaged;
        continue;
      }
      calls.push_back(CallOf(node, view));
      if (view != View::kStream) stats.push_back(StatOf(node, view, *memory));
    }
  }
  OPMETER_ASSIGN(Profile profile, ProfileOfStep(std::move(devices), damaged));
  const Nanos origin = std::chrono::floor<microseconds>(profile.runs.front().start);
  for (StepStat& row : stats) {
    row.start = std::clamp(row.start - origin, -kMaxDuration, kMaxDuration);
  }
  profile.step_stats = std::move(stats);
  return profile;
}

// Adds the block at `start` to the message, and gives its end.
Result<std::size_t> MergeBlock(std::string_view text, std::size_t start,
                               google::protobuf::Message& message) {
  const std::optional<text_proto::Block> block = text_proto::BlockAt(text, start);
  if (!block) return BadInput("it is a TensorFlow RunMetadata that is cut short");
  const std::optional<int> bad_line = text_proto::Merge(block->text, message);
  if (!bad_line) return block->end;
  return BadInput(fmt::format(
      "it is a TensorFlow RunMetadata, but line {} is not in protobuf's text format; remove "
      "log prefixes and other lines from it, or save it with SerializeToString()",
      std::ranges::count(text.substr(0, start), '\n') + *bad_line));
}

}  // namespace

bool IsBinaryStep(std::string_view head) {
  return StartsWithDevice(head) || StartsWithDevice(LeadingField(head, 1).value);
}

Result<Profile> ReadBinaryStep(std::string_view content) {
  stored::RunMetadata metadata;
  const auto size = static_cast<int>(content.size());
  if (StartsWithDevice(content)
          ? metadata.mutable_step_stats()->ParseFromArray(content.data(), size)
          : metadata.ParseFromArray(content.data(), size)) {
    return ProfileOf(metadata.step_stats());
  }
  return BadInput(
      "it is a TensorFlow RunMetadata that is cut short or damaged; write and copy it in binary "
      "mode");
}

Result<std::vector<StepStat>> ReadStepStats(std::string_view content) {
  stored::RunMetadata metadata;
  if (content.size() > INT_MAX ||
      !metadata.ParseFromArray(content.data(), static_cast<int>(content.size())))
    return BadInput("the bytes are not a serialized RunMetadata");
  const auto has_nodes = [](const stored::DeviceStats& device) {
    return ViewOf(device.device()) != View::kHostTrace && device.node_stats_size() > 0;
  };
  if (std::ranges::none_of(metadata.step_stats().dev_stats(), has_nodes))
    return std::vector<StepStat>();
  OPMETER_ASSIGN(Profile profile, ProfileOf(metadata.step_stats()));
  return std::move(profile.step_stats);
}

bool IsTextStep(std::string_view head) {
  return FindBlock(head, "dev_stats") != kNotFound || FindBlock(head, "step_stats") != kNotFound;
}

Result<std::vector<Profile>> ReadTextSteps(std::string_view content) {
  std::vector<Profile> steps;
  for (std::size_t at = 0; (at = FindBlock(content, "step_stats", at)) != kNotFound;) {
    stored::RunMetadata metadata;
    OPMETER_ASSIGN(at, MergeBlock(content, at, metadata));
    OPMETER_ASSIGN(steps.emplace_back(), ProfileOf(metadata.step_stats()));
  }
  if (!steps.empty()) return steps;
  stored::StepStats bare;
  for (std::size_t at = 0; (at = FindBlock(content, "dev_stats", at)) != kNotFound;) {
    OPMETER_ASSIGN(at, MergeBlock(content, at, bare));
  }
  OPMETER_ASSIGN(steps.emplace_back(), ProfileOf(bare));
  return steps;
}

}  // namespace opmeter::tensorflow
