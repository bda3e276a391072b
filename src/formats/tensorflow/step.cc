#include "formats/tensorflow/step.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>
#include <tuple>

#include "core/profile/kernels.h"
#include "core/profile/timeline.h"
#include "formats/text.h"

namespace opmeter::tensorflow {
namespace {

constexpr const char* kGpu = "GPU";

// "/job:a/replica:0/task:0/device:CPU:0" and the older "/job:a/replica:0/task:0/cpu:0" are "CPU".
std::string BackendOf(std::string_view device) {
  device.remove_prefix(device.rfind('/') + 1);
  if (device.starts_with("device:")) device.remove_prefix(device.find(':') + 1);
  std::string backend(device.substr(0, device.find(':')));
  for (char& c : backend) {
    if (c >= 'a' && c <= 'z') c = static_cast<char>(c - 'a' + 'A');
  }
  return backend;
}

// These run a function, whose operators are recorded as well.
bool IsContainer(const Call& call) {
  constexpr auto kTypes = std::to_array<std::string_view>(
      {"PartitionedCall", "StatefulPartitionedCall", "While", "StatelessWhile", "For", "If",
       "StatelessIf", "Case", "StatelessCase", "SymbolicGradient", "RemoteCall"});
  return std::ranges::find(kTypes, call.type) != kTypes.end();
}

// A step does not say which thread ran what, and an operator that waits overlaps others without
// holding them. So calls are dealt into lanes, in which only a container holds others.
class Lanes {
 public:
  // Calls come in order of time.
  std::size_t Place(const Call& call) {
    constexpr std::size_t kMostSearched = 256;
    const Nanos end = call.start + call.duration;
    std::size_t best = lanes_.size();
    for (std::size_t i = 0; i < std::min(lanes_.size(), kMostSearched); ++i) {
      std::vector<Nanos>& open = lanes_[i].container_ends;
      while (!open.empty() && open.back() <= call.start) open.pop_back();
      if (lanes_[i].free_from > call.start || (!open.empty() && open.back() < end)) continue;
      if (best == lanes_.size() || open.size() > lanes_[best].container_ends.size()) best = i;
    }
    if (best == lanes_.size()) lanes_.emplace_back();
    if (IsContainer(call)) {
      lanes_[best].container_ends.push_back(end);
    } else {
      lanes_[best].free_from = end;
    }
    return best;
  }

 private:
  struct Lane {
    Nanos free_from{};
    std::vector<Nanos> container_ends;
  };
  std::vector<Lane> lanes_;
};

class StepBuilder {
 public:
  void AddOperators(Device& device) {
    std::ranges::stable_sort(device.calls, {}, [](const Call& call) {
      return std::tuple(call.start, call.duration > Nanos(0), -call.duration);
    });
    const std::string backend = BackendOf(device.name);
    Lanes lanes;
    std::vector<TrackId> tracks;
    for (const Call& call : device.calls) {
      const std::size_t lane = lanes.Place(call);
      if (lane == tracks.size()) {
        tracks.push_back(profile_.tracks.Add({fmt::format("{} lane {}", device.name, lane)}));
      }
      const OpId op = OperatorFor(call, backend);
      profile_.spans.Add({call.start, call.duration, op, tracks[lane]});
      if (backend == kGpu || !launchers_.contains(call.name)) launchers_[call.name] = op;
      if (call.name == "_SOURCE") most_starts_ = std::max(most_starts_, ++starts_[device.name]);
      has_functions_ = has_functions_ || IsContainer(call);
      Cover(call);
    }
  }

  // After the operators, and with the single streams last: they add only what no other view has.
  void AddKernels(const Device& device) {
    const std::string gpu = device.name.substr(0, device.name.rfind('/'));
    const bool repeats = ViewOf(device.name) == View::kStream;
    const TrackId track = profile_.tracks.Add({device.name});
    for (const Call& call : device.calls) {
      std::size_t& counted = counted_[{gpu, call.start, call.duration}];
      if (repeats && counted > 0) {
        --counted;
        continue;
      }
      if (!repeats) ++counted;
      const auto launcher = launchers_.find(call.name);
      kernels_.push_back(
          {.start = call.start,
           .duration = call.duration,
           .name = KernelNameFor(call),
           .track = track,
           .op = launcher != launchers_.end() ? launcher->second : OperatorFor(call, kGpu)});
      Cover(call);
    }
  }

  bool empty() const { return profile_.operators.empty(); }

  Profile Finish() && {
    AddRun();
    ArrangeTimeline(profile_);
    AttachKernels(profile_, kernels_, kGpu);
    for (Operator& op : profile_.operators) op.queues_only = op.backend == kGpu && kernels_.empty();
    // Every graph starts with _SOURCE, a function's too.
    if (most_starts_ > 1 && !has_functions_) {
      profile_.warnings.push_back(
          {"several_steps", fmt::format("the file seems to hold {} steps, which are counted as one "
                                        "run; save each step as a file of its own",
                                        most_starts_)});
    }
    return std::move(profile_);
  }

 private:
  OpId OperatorFor(const Call& call, const std::string& backend) {
    const auto [found, is_new] = operators_.try_emplace({call.name, call.type, backend});
    if (is_new) found->second = profile_.operators.Add({call.name, call.type, backend});
    return found->second;
  }

  KernelNameId KernelNameFor(const Call& call) {
    const auto [found, is_new] = names_.try_emplace(call.type.empty() ? call.name : call.type);
    if (is_new) found->second = profile_.kernel_names.Add(found->first);
    return found->second;
  }

  void Cover(const Call& call) {
    first_ = std::min(first_, call.start);
    last_ = std::max(last_, call.start + call.duration);
  }

  void AddRun() {
    if (last_ - first_ <= kMaxDuration) {
      profile_.runs.Add({.start = first_, .duration = last_ - first_});
    } else {
      profile_.warnings.push_back(
          {"bad_clock", "the step's start times lie weeks apart, so its length is unknown"});
    }
  }

  Profile profile_{.source = {.format = "tensorflow"}, .part = Part::kSample};
  std::map<std::tuple<std::string, std::string, std::string>, OpId> operators_;
  std::map<std::string, OpId> launchers_;
  std::map<std::string, KernelNameId> names_;
  std::map<std::tuple<std::string, Nanos, Nanos>, std::size_t> counted_;
  std::vector<FoundKernel> kernels_;
  std::map<std::string, std::size_t> starts_;
  std::size_t most_starts_ = 0;
  bool has_functions_ = false;
  Nanos first_ = Nanos::max();
  Nanos last_{};
};

}  // namespace

View ViewOf(std::string_view device) {
  if (Has(device, "/host:CPU")) return View::kHostTrace;
  if (Has(device, "/stream:all")) return View::kAllStreams;
  if (Has(device, "/stream")) return View::kStream;
  if (Has(device, "/memcpy")) return View::kCopies;
  return device.ends_with("/sync") ? View::kWaits : View::kExecutor;
}

Result<Profile> ProfileOfStep(std::vector<Device> devices, std::size_t damaged) {
  StepBuilder builder;
  for (Device& device : devices) {
    if (ViewOf(device.name) == View::kExecutor) builder.AddOperators(device);
  }
  for (const View view : {View::kAllStreams, View::kCopies, View::kStream}) {
    for (const Device& device : devices) {
      if (ViewOf(device.name) == view) builder.AddKernels(device);
    }
  }
  if (builder.empty()) {
    return BadInput(
        damaged > 0
            ? fmt::format("{} of its records are damaged, and no usable record is left", damaged)
            : "it is a TensorFlow step with no operator times; run the session with "
              "RunOptions(trace_level=FULL_TRACE)");
  }
  Profile profile = std::move(builder).Finish();
  if (damaged > 0) {
    profile.warnings.push_back(
        {"bad_records", fmt::format("{} damaged records were left out", damaged)});
  }
  return profile;
}

}  // namespace opmeter::tensorflow
