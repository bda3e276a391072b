#include "formats/kineto/collector.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>

#include "core/profile/timeline.h"
#include "core/profile/words.h"

namespace opmeter::kineto {
namespace {

enum class Kind : std::uint8_t { kOther, kUnknown, kStep, kOperator, kHostCall, kDeviceWork };

// The capitalised categories are those of 2021.
Kind KindOf(const trace_json::Event& event) {
  const std::string_view category = event.category;
  const std::string_view name = event.name;
  const bool is_operator = category == "cpu_op" || category == "Operator";
  if (is_operator || category == "user_annotation") {
    if (name.starts_with("ProfilerStep#")) return Kind::kStep;
    // Annotations once had no category of their own, and only PyTorch's can be told by name.
    const bool is_annotation =
        name.starts_with("Optimizer.") || name.starts_with("enumerate(DataLoader)#");
    return is_operator && !is_annotation ? Kind::kOperator : Kind::kOther;
  }
  if (category == "kernel" || category == "gpu_memcpy" || category == "gpu_memset" ||
      category == "Kernel" || category == "Memcpy" || category == "Memset") {
    return Kind::kDeviceWork;
  }
  if (category.ends_with("_runtime") || category.ends_with("_driver") || category == "Runtime")
    return Kind::kHostCall;
  // These lie round the work, or wait for it.
  if (category.empty() || category.ends_with("_sync") || category.ends_with("_annotation") ||
      IsIn(" python_function Trace overhead "
           "cuda_event cuda_profiler_range ",
           category))
    return Kind::kOther;
  // Each other accelerator has categories of its own, and ties its work to a call in the same way.
  return event.correlation.empty() ? Kind::kUnknown : Kind::kDeviceWork;
}

// "[[1, 3], [], [[2], [2]]]" gives "1x3, 2, 2". An empty list is a scalar or no tensor at all.
std::string DescribeShapes(std::string_view dims) {
  std::string text;
  std::string_view separator;
  const char* const end = dims.data() + dims.size();
  for (const char* at = dims.data(); at != end;) {
    std::int64_t size = 0;
    const char* const after = std::from_chars(at, end, size).ptr;
    if (after == at) {
      if (*at++ == ']' && !text.empty()) separator = ", ";
      continue;
    }
    text.append(separator).append(at, after);
    separator = "x";
    // Tools that hold every number as a double write 7 as 7.0.
    at = std::find_if(after, end, [](char c) { return c == ',' || c == ']'; });
  }
  return text;
}

// Leaving the profiler just after step() records one more step, with nothing in it.
void WarnOfEmptySteps(Profile& profile) {
  Table<RunId, std::uint8_t> busy(profile.runs.size());
  for (const Span& span : profile.spans) busy[span.run] = 1;
  for (const Kernel& kernel : profile.kernels) busy[kernel.run] = 1;
  const auto empty = std::ranges::count(busy, 0);
  if (empty == 0) return;
  profile.warnings.push_back(
      {"empty_steps", fmt::format("{} of {} steps hold no operator, which lowers the means; end "
                                  "the loop at the last step of the profiler's schedule",
                                  empty, busy.size())});
}

}  // namespace

bool Collector::Add(const trace_json::Event& event) {
  if (event.phase == "M") threads_.Describe(event);
  const Kind kind = event.phase == "X" ? KindOf(event) : Kind::kOther;
  if (kind == Kind::kUnknown) unknown_.Add(event.category);
  if (kind == Kind::kOther || kind == Kind::kUnknown) return true;
  const std::optional<trace_json::Interval> time = IntervalOf(event);
  if (!time || time->start < Nanos(0) || event.name.empty()) return false;
  const TrackId track = threads_.Of(event);
  if (kind == Kind::kOperator) {
    if (profile_.spans.empty()) profile_.source.process = event.process;
    profile_.spans.Add({.start = time->start,
                        .duration = time->duration,
                        .op = OperatorOf(event.name),
                        .track = track,
                        .shape = ShapeOf(event.input_dims)});
  } else if (kind == Kind::kStep) {
    profile_.runs.Add({time->start, time->duration, track});
  } else if (kind == Kind::kHostCall) {
    launches_.AddCall(event, *time, track);
  } else {
    launches_.AddWork(event, *time, track);
  }
  return true;
}

Profile Collector::Finish() && {
  profile_.source.format = "kineto";
  profile_.tracks = std::move(threads_).Take();
  const std::size_t calls = profile_.spans.size();
  ArrangeTimeline(profile_);
  // PyTorch runs operators between two steps, so this is no sign of a run that was cut off.
  if (std::erase_if(profile_.warnings, [](auto& one) { return one.code == "unfinished_run"; }) >
      0) {
    profile_.warnings.push_back(
        {"outside_steps",
         fmt::format("{} of {} operator calls are outside every ProfilerStep, and were left out",
                     calls - profile_.spans.size(), calls)});
  }
  std::move(launches_).Attach(profile_);
  WarnOfEmptySteps(profile_);
  unknown_.Warn(profile_.warnings);
  return std::move(profile_);
}

OpId Collector::OperatorOf(std::string_view name) {
  return operators_.Find(name, [&] {
    const std::string text = trace_json::Unescape(name);
    return profile_.operators.Add({text, text, "CPU"});
  });
}

ShapeId Collector::ShapeOf(std::string_view dims) {
  if (dims.empty()) return kNo<ShapeId>;
  return shapes_as_written_.Find(dims, [&] {
    const std::string text = DescribeShapes(dims);
    if (text.empty()) return kNo<ShapeId>;
    return shapes_.Find(text, [&] { return profile_.shapes.Add(text); });
  });
}

}  // namespace opmeter::kineto
