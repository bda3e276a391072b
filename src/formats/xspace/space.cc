#include "formats/xspace/space.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>
#include <tuple>

#include "core/profile/kernels.h"
#include "core/profile/timeline.h"
#include "formats/text.h"
#include "formats/xspace/events.h"
#include "formats/xspace/pooled_work.h"

namespace opmeter::xspace {
namespace {

constexpr const char* kGpu = "GPU";

struct OpKey {
  std::string_view name;
  std::string_view type;
  std::string_view module;
  std::uint64_t program = 0;

  auto operator<=>(const OpKey&) const = default;
};

bool IsUpper(char c) { return c >= 'A' && c <= 'Z'; }
bool IsWordCharacter(char c) {
  return IsUpper(c) || (c >= 'a' && c <= 'z') || (c >= '0' && c <= '9') || c == '_';
}
bool IsNodeCharacter(char c) {
  return IsWordCharacter(c) || c == '/' || c == '.' || c == '-' || c == '>';
}

// "name:Type". The executor's "Class::Method" and "Label: text", and Python's "$file.py:12 f", have
// colons too, and PJRT's own "ThenExecuteCallback:Step" is spelt just like an operator.
std::optional<OpKey> TensorFlowOp(std::string_view text) {
  text = text.substr(0, text.find('#'));
  const std::size_t colon = text.find(':');
  if (colon == kNotFound || colon == 0 || colon + 1 == text.size()) return std::nullopt;
  const OpKey op{text.substr(0, colon), text.substr(colon + 1)};
  if (op.name == "ThenExecuteCallback" || (!IsUpper(op.type[0]) && op.type[0] != '_') ||
      !std::ranges::all_of(op.type, IsWordCharacter) ||
      !std::ranges::all_of(op.name, IsNodeCharacter)) {
    return std::nullopt;
  }
  return op;
}

// XLA names an instruction after its kind, with suffixes such as ".3" and ".clone".
std::optional<OpKey> XlaOp(const Event& event) {
  if (event.hlo_op.empty()) return std::nullopt;
  return OpKey{event.hlo_op, event.hlo_op.substr(0, event.hlo_op.find('.')), event.hlo_module,
               event.program};
}

Nanos EndOf(const Run& run) { return run.start + run.duration.value_or(Nanos(0)); }

class Builder {
 public:
  void AddHost(const stored::Plane& plane) {
    const EventDecoder decoder(plane);
    for (const stored::Line& line : plane.lines()) {
      // A thread's launches may be in another plane than its operators.
      const auto [thread, is_new] = threads_.try_emplace(line.id());
      if (is_new) thread->second = profile_.tracks.Add({line.name()});
      for (const stored::Event& record : line.events()) {
        if (const std::optional<Event> event = decoder.Decode(line, record)) {
          AddHostEvent(*event, thread->second);
        } else {
          ++damaged_;
        }
      }
    }
  }

  // After the hosts, and before the GPUs.
  void Arrange() {
    pool_.ExtendSpans(profile_);
    KeepOutermostSteps();
    ArrangeTimeline(profile_);
  }

  void AddGpu(const stored::Plane& plane) {
    const EventDecoder decoder(plane);
    const std::size_t earlier = kernels_.size();
    for (const stored::Line& line : plane.lines()) {
      // The other lines are derived from the streams, and repeat them.
      if (!line.name().starts_with("Stream #")) continue;
      const TrackId track =
          profile_.tracks.Add({fmt::format("{:.64} {}", plane.name(), line.name())});
      for (const stored::Event& record : line.events()) {
        if (const std::optional<Event> event = decoder.Decode(line, record)) {
          AddKernel(*event, track);
        } else {
          ++damaged_;
        }
      }
    }
    if (kernels_.size() > earlier && !decoder.device_name().empty())
      devices_.insert(decoder.device_name());
  }

  Result<Profile> Finish() && {
    if (profile_.spans.empty() && kernels_.empty()) return WhyEmpty();
    GiveKernelsToOperators();
    if (!devices_.empty())
      profile_.source.settings.push_back({"device", fmt::format("{}", fmt::join(devices_, ", "))});
    if (buffered_kernels_ > 0) {
      Warn("command_buffers",
           fmt::format("{} of {} kernels ran in XLA's command buffers, which do not record a "
                       "kernel's operator, so they are listed by kernel name; to get the model's "
                       "operator names, trace with XLA_FLAGS=--xla_gpu_enable_command_buffer=",
                       buffered_kernels_, kernels_.size()));
    }
    if (stray_kernels_ > 0) {
      Warn("kernels_outside_runs",
           fmt::format("{} kernels were launched outside every step, and were left out",
                       stray_kernels_));
    }
    if (damaged_ > 0)
      Warn("bad_records", fmt::format("{} damaged records were left out", damaged_));
    return std::move(profile_);
  }

 private:
  struct Step {
    Run run;
    std::string_view name;
  };
  struct Launch {
    TrackId track{};
    Nanos time{};
  };

  void AddHostEvent(const Event& event, TrackId track) {
    if (event.is_step) {
      steps_.push_back({{event.start, event.duration, track}, event.name});
    } else if (event.correlation) {
      launches_[*event.correlation] = {track, event.start};
    } else if (const std::optional<OpKey> compiled = XlaOp(event)) {
      const SpanId span =
          profile_.spans.Add({event.start, event.duration, OperatorFor(*compiled), track});
      if (event.opens) pool_.AddInstruction(span, *event.opens);
    } else if (const std::optional<OpKey> op = TensorFlowOp(event.name)) {
      profile_.spans.Add({event.start, event.duration, OperatorFor(*op), track});
    } else {
      pool_.AddIfMark(event, track);
    }
  }

  // A library such as Keras marks steps of its own inside its caller's.
  void KeepOutermostSteps() {
    std::ranges::sort(steps_, {}, [](const Step& step) {
      return std::tuple(step.run.track, step.run.start, -EndOf(step.run));
    });
    std::set<std::string_view> names;
    for (const auto& [run, name] : steps_) {
      if (!profile_.runs.empty() && profile_.runs.back().track == run.track &&
          run.start < EndOf(profile_.runs.back())) {
        continue;
      }
      profile_.runs.Add(run);
      names.insert(name);
      const auto [entry, is_new] = stepping_until_.try_emplace(run.start);
      entry->second = std::max(entry->second, EndOf(run));
    }
    Nanos latest{};
    for (auto& [start, end] : stepping_until_) end = latest = std::max(latest, end);
    if (names.size() > 1) {
      Warn("mixed_steps", fmt::format("steps with {} names, such as \"{}\" and \"{}\", are "
                                      "averaged together; trace each kind of step separately",
                                      names.size(), *names.begin(), *names.rbegin()));
    }
  }

  bool IsInStep(Nanos time) const {
    const auto after = stepping_until_.upper_bound(time);
    return after != stepping_until_.begin() && time <= std::prev(after)->second;
  }

  void AddKernel(const Event& event, TrackId track) {
    FoundKernel kernel{.start = event.start, .duration = event.duration, .track = track};
    const auto launch = event.correlation ? launches_.find(*event.correlation) : launches_.end();
    if (launch != launches_.end()) {
      kernel.launch_track = launch->second.track;
      kernel.launch_time = launch->second.time;
    }
    if (!steps_.empty() &&
        !IsInStep(launch != launches_.end() ? kernel.launch_time : kernel.start)) {
      ++stray_kernels_;
      return;
    }
    const auto [name, is_new] = kernel_names_.try_emplace(event.name);
    if (is_new) name->second = profile_.kernel_names.Add(std::string(event.name));
    kernel.name = name->second;
    // A command buffer is a captured graph of many instructions, and its kernels name only it.
    if (event.hlo_op.starts_with("command_buffer")) {
      kernel.op = OperatorFor({.name = event.name, .type = kKernelType, .program = event.program});
      xla_kernels_.push_back(kernels_.size());
      ++buffered_kernels_;
    } else if (const std::optional<OpKey> compiled = XlaOp(event)) {
      kernel.op = OperatorFor(*compiled);
      LinkToSource(profile_.operators[kernel.op], event.source_op);
      xla_kernels_.push_back(kernels_.size());
    } else if (const std::optional<OpKey> named = TensorFlowOp(event.tf_op)) {
      kernel.op = OperatorFor(*named);
    }
    kernels_.push_back(kernel);
  }

  void LinkToSource(Operator& op, std::string_view source) {
    if (source.empty() || op.link == Link::kLinked) return;
    const auto [node, is_new] = source_nodes_.try_emplace(source);
    if (is_new) {
      const std::size_t slash = source.rfind('/');
      node->second = profile_.source_nodes.Add(
          {std::string(source), "", std::string(source.substr(0, slash == kNotFound ? 0 : slash))});
    }
    op.link = Link::kLinked;
    op.source_nodes = {node->second};
  }

  void GiveKernelsToOperators() {
    AttachKernels(profile_, kernels_, kGpu);
    // An XLA instruction lies inside the TensorFlow operator that runs its whole program.
    for (const std::size_t index : xla_kernels_) {
      Kernel& kernel = profile_.kernels[index];
      if (kernel.op != kernels_[index].op) kernel.launcher = kNo<SpanId>;
      kernel.op = kernels_[index].op;
    }
    for (const Kernel& kernel : profile_.kernels) profile_.operators[kernel.op].backend = kGpu;
  }

  OpId OperatorFor(const OpKey& key) {
    const auto [found, is_new] = operators_.try_emplace(key);
    if (is_new) {
      found->second = profile_.operators.Add(
          {fmt::format("{}{}{}", key.module, key.module.empty() ? "" : "/", key.name),
           std::string(key.type), "CPU"});
    }
    return found->second;
  }

  Status WhyEmpty() const {
    if (!profile_.operators.empty() || stray_kernels_ > 0) {
      return BadInput(
          "it is an XSpace in which no operator ran during a step; wait for the result inside each "
          "step, as with block_until_ready()");
    }
    if (damaged_ > 0)
      return BadInput(
          fmt::format("{} of its records are damaged, and no operator is left", damaged_));
    return BadInput(
        "it is an XSpace with no operators on a CPU or a GPU; run the model while the profiler is "
        "on, with host_tracer_level 2 or more");
  }

  void Warn(const char* code, std::string message) {
    profile_.warnings.push_back({code, std::move(message)});
  }

  Profile profile_{.source = {.format = "xspace"}};
  std::map<std::int64_t, TrackId> threads_;
  std::map<OpKey, OpId> operators_;
  std::map<std::string_view, SourceNodeId> source_nodes_;
  std::set<std::string_view> devices_;  // The names of the GPUs that ran kernels.
  PooledWork pool_;
  std::vector<Step> steps_;
  std::map<Nanos, Nanos> stepping_until_;  // The latest end of the steps that have begun by a time.
  std::map<std::uint64_t, Launch> launches_;
  std::map<std::string_view, KernelNameId> kernel_names_;
  std::vector<FoundKernel> kernels_;
  std::vector<std::size_t> xla_kernels_;
  std::size_t buffered_kernels_ = 0;
  std::size_t stray_kernels_ = 0;
  std::size_t damaged_ = 0;
};

bool IsGpu(const stored::Plane& plane) { return plane.name().starts_with("/device:GPU:"); }

bool IsUnreadDevice(const stored::Plane& plane) {
  return plane.name().starts_with("/device:") && !IsGpu(plane) &&
         std::ranges::any_of(plane.lines(),
                             [](const stored::Line& line) { return !line.events().empty(); });
}

void WarnOfGaps(const stored::Space& space, std::vector<Warning>& warnings) {
  const auto unread = std::ranges::find_if(space.planes(), IsUnreadDevice);
  if (unread != space.planes().end()) {
    warnings.push_back(
        {"device_not_read", fmt::format("only CPUs and GPUs are read, so the work on "
                                        "{} is left out",
                                        unread->name())});
  }
  // This is where the profiler says that it dropped events, or could not trace the GPU.
  for (const auto* messages : {&space.errors(), &space.warnings()}) {
    if (!messages->empty())
      warnings.push_back({"profiler_message", "the profiler reported: " + messages->Get(0)});
  }
}

}  // namespace

Result<Profile> ProfileOf(const stored::Space& space) {
  Builder builder;
  for (const stored::Plane& plane : space.planes()) {
    if (plane.name().starts_with("/host:")) builder.AddHost(plane);
  }
  builder.Arrange();
  for (const stored::Plane& plane : space.planes()) {
    if (IsGpu(plane)) builder.AddGpu(plane);
  }
  OPMETER_ASSIGN(Profile profile, std::move(builder).Finish());
  WarnOfGaps(space, profile.warnings);
  return profile;
}

}  // namespace opmeter::xspace
