#include "runtimes/onnxruntime/app/samples.h"

#include <algorithm>
#include <cinttypes>
#include <cstdlib>
#include <span>

#include "app/recorder/events.h"
#include "app/recorder/lifetime.h"
#include "base/allocate.h"
#include "base/os_files.h"
#include "opmeter/recorder.h"

namespace opmeter::hooks::ort {
namespace {

using recorder::Recording;

constexpr std::string_view kKernelTime = "_kernel_time";

std::string_view WithoutSuffix(std::string_view text, std::string_view suffix) {
  return text.ends_with(suffix) ? FirstOf(text, text.size() - suffix.size()) : text;
}

// Once a run has been sampled, the runtime's thread pool notes every parallel loop that a thread
// starts, in unsampled runs too. It prints that backlog as a list, within the time of the thread's
// next profiled operator. This gives roughly the time that the printing took.
std::int64_t BacklogNanos(std::string_view pool_statistics) {
  constexpr std::int64_t kNanosPerLoop = 25;
  const auto list = std::ranges::find(pool_statistics, '[');
  return kNanosPerLoop * std::count(list, std::find(list, pool_statistics.end(), ']'), ',');
}

// The runtime makes one for each sampled run, on that run's thread, and may call it from others.
class Sample : public abi::Profiler {
 public:
  Sample(Recording& recording, const recorder::RunContext& run, SampledHook& hook)
      : abi::Profiler{
            abi::kRunProfilingVersion,
            [](abi::Profiler* self) { Free()(static_cast<Sample*>(self)); },
            [](abi::Profiler*, std::int64_t) -> abi::Error* { return nullptr; },
            [](abi::Profiler* self, std::uint64_t) { return static_cast<Sample*>(self)->Start(); },
            [](abi::Profiler* self, std::uint64_t, const abi::Event* event) {
              return static_cast<Sample*>(self)->Stop(event);
            },
            [](abi::Profiler* self, void*) { return static_cast<Sample*>(self)->Finish(); }},
        recording_(recording),
        api_(hook.api),
        events_(hook.api[abi::kGetEpApi]()),
        order_(hook.order),
        thread_(&recorder::this_thread),
        model_(run.model),
        group_(run.group),
        tolerance_ns_(recorder::Listeners() == 0 ? thread_->tolerance_ns : 0),
        flags_(wire::kOfModel | wire::kNested | wire::kShared | (run.cold ? wire::kCold : 0)) {
    const std::uint8_t state = atomic::Acquire(order_.state);
    knows_ = state == Order::kKnown && atomic::Load(order_.generation) == recording.generation;
    learns_ = !knows_ && (state == Order::kUnknown || state == Order::kKnown) &&
              atomic::Replace(order_.state, state, Order::kLearning);
  }

 private:
  // The first operator to end decides it.
  enum Use : std::uint8_t { kUndecided, kRecorded, kLeadIn };

  bool IsLive() const { return &recording_ == atomic::Load(recorder::active); }
  bool IsOwnThread() const { return thread_ == &recorder::this_thread; }

  abi::Error* Start() {
    if (!IsLive()) return nullptr;
    std::uint32_t row = 0;
    if (IsOwnThread()) {
      if (started_ < order_.rows.size() && learns_) atomic::Store(order_.rows[started_], 0);
      if (started_ < order_.rows.size() && knows_) row = atomic::Load(order_.rows[started_]);
      ++started_;
      just_started_ = true;
    }
    recorder::Push(
        recording_,
        {row != 0 ? row : recorder::OverflowRow(recording_, wire::Kind::kOperator, model_), flags_,
         row != 0 ? recording_.rows[row].key : 0},
        row != 0);
    return nullptr;
  }

  abi::Error* Stop(const abi::Event* event) {
    const wire::Word now = recording_.ticker.Now();
    if (!IsLive()) return nullptr;
    int category = 0;
    const char* name = nullptr;
    Ask(abi::kProfilingEventGetCategory, event, &category);
    Ask(abi::kProfilingEventGetName, event, &name);
    if (category != abi::kNodeCategory || !OrEmpty(name).ends_with(kKernelTime)) {
      recorder::Pop(recording_, nullptr, now);
      return nullptr;
    }
    const auto argument = [&](const char* key) {
      const char* value = nullptr;
      Ask(abi::kProfilingEventGetArgValue, event, key, &value);
      return value == nullptr ? "" : value;
    };
    const std::uint64_t index = std::strtoull(argument("node_index"), nullptr, 10);
    const recorder::Event node{
        RowOf(recording_, model_, NameNode(name, argument("op_name"), argument("provider"), index)),
        flags_, index, 0, group_};
    if (atomic::Load(use_) == kUndecided) {
      const std::int64_t backlog =
          tolerance_ns_ == 0 ? 0 : BacklogNanos(argument("thread_scheduling_stats"));
      if (atomic::Replace(use_, kUndecided, backlog > tolerance_ns_ ? kLeadIn : kRecorded))
        atomic::Store(backlog_ns_, backlog);
    }
    const bool is_recorded = atomic::Load(use_) == kRecorded;
    recorder::Pop(recording_, is_recorded ? &node : nullptr, now);
    if (is_recorded && !IsOwnThread()) atomic::Store(ran_elsewhere_, true);
    CheckOrder(node.row);
    return nullptr;
  }

  void CheckOrder(std::uint32_t row) {
    const bool is_in_line =
        IsOwnThread() && std::exchange(just_started_, false) && started_ <= order_.rows.size();
    if (is_in_line && learns_) atomic::Store(order_.rows[started_ - 1], row);
    if (is_in_line && (!knows_ || atomic::Load(order_.rows[started_ - 1]) == row)) return;
    atomic::Store(order_.state, Order::kVaries);
    if (IsOwnThread()) knows_ = false;
  }

  abi::Error* Finish() {
    // So that the run counts as one whose operators are in the totals.
    if (atomic::Load(ran_elsewhere_)) ++recorder::this_thread.operators;
    if (atomic::Load(use_) == kLeadIn) {
      recorder::this_thread.run.is_lead_in = true;
      recorder::this_thread.backlog_ns = atomic::Load(backlog_ns_);
    }
    if (!learns_) return nullptr;
    // A run that failed part of the way leaves the rest unnamed, and the next finds that it varies.
    for (std::size_t i = started_; i < order_.rows.size(); ++i) atomic::Store(order_.rows[i], 0);
    atomic::Store(order_.generation, recording_.generation);
    atomic::Replace(order_.state, Order::kLearning,
                    started_ > 2 && IsLive() ? Order::kKnown : Order::kUnknown);
    return nullptr;
  }

  template <typename Signature, typename... Arguments>
  void Ask(abi::Slot<Signature> slot, Arguments... arguments) const {
    api_.Drop(reinterpret_cast<Signature*>(events_[slot.index])(arguments...));
  }

  Recording& recording_;
  const Api& api_;
  void* const* events_;
  Order& order_;
  const recorder::Thread* thread_;
  std::uint16_t model_;
  std::uint32_t group_;
  std::int64_t tolerance_ns_;
  std::int64_t backlog_ns_ = 0;
  unsigned flags_;
  Use use_ = kUndecided;
  bool knows_ = false;
  bool learns_ = false;
  bool just_started_ = false;
  bool ran_elsewhere_ = false;
  std::size_t started_ = 0;
};

// The runtime also calls this when a session is created, and for runs that the app profiles itself.
abi::Error* CreateProfiler(abi::Provider* /*provider*/, abi::Profiler** profiler) {
  *profiler = nullptr;
  Recording* const recording = atomic::Acquire(recorder::active);
  const recorder::RunContext* const run =
      recording == nullptr ? nullptr : recorder::OpenRun(*recording);
  if (run == nullptr || run->sampler == nullptr) return nullptr;
  *profiler =
      Allocate<Sample>(*recording, *run, *static_cast<SampledHook*>(run->sampler)).release();
  recorder::this_thread.run.sampler = nullptr;
  return nullptr;
}

constinit abi::Provider provider = {
    .version = abi::kRunProfilingVersion,
    .name = [](const abi::Provider*) { return abi::kPluginName; },
    .claim_nodes = [](abi::Provider*, const abi::Graph*, void*) -> abi::Error* { return nullptr; },
    .create_profiler = CreateProfiler};

const abi::Device* FindPlugin(const Api& api, const abi::Env* env) {
  const abi::Device* const* devices = nullptr;
  std::size_t count = 0;
  api.Try(abi::kGetEpDevices, env, &devices, &count);
  for (const abi::Device* device : std::span(devices, count)) {
    if (OrEmpty(api[abi::kEpDeviceName](device)) == abi::kPluginName) return device;
  }
  return nullptr;
}

Status Explain(const Api& api, abi::Error* error) {
  if (error == nullptr) return {};
  Status status =
      Unsupported(api[abi::kGetErrorMessage](error)).WithContext("the runtime refused the plugin");
  api.Drop(error);
  return status;
}

// The runtime's list of devices must not be read while another thread adds to it.
Lock registration;

}  // namespace

Status AttachPlugin(const Api& api, abi::Env* env, abi::Options* options, const char* path) {
  if (!api.IsAtLeast(abi::kRunProfilingVersion))
    return Unsupported("ONNX Runtime before 1.25 cannot profile single runs");
  if (path != nullptr && *path == '\0')
    return Unsupported("the plugin is not used with this session");
  std::array<char, 32> earlier{};
  if (std::size_t size = earlier.size();
      api.Try(abi::kGetSessionConfigEntry, options, abi::kPluginEntry, earlier.data(), &size))
    return {};
  const Holding holding(registration);
  const abi::Device* device = FindPlugin(api, env);
  if (device == nullptr) {
    const TextBuffer file = path != nullptr
                                ? os::RealPath(path)
                                : std::move(os::OwnFolder().Append(OPMETER_PLUGIN_FILE));
    if (!os::MayHoldLibrary(file.c_str()))
      return NotFound(TextBuffer("the plugin is not at ").Append(file.view()).view());
    // On Windows the runtime refuses a plugin whose path the app's code page cannot spell.
    const TextBuffer spelling = os::ForAnyCodePage(file.c_str());
    OPMETER_TRY(Explain(api, api[abi::kRegisterExecutionProviderLibrary](
                                 env, abi::kPluginName, os::NativePath(spelling.c_str()).c_str())));
    device = FindPlugin(api, env);
  }
  if (device == nullptr) return Unsupported("the runtime offered the plugin no processor");
  OPMETER_TRY(Explain(api, api[abi::kAppendExecutionProviderDevices](options, env, &device, 1,
                                                                     nullptr, nullptr, 0)));
  return Explain(api, api[abi::kAddSessionConfigEntry](options, abi::kPluginEntry,
                                                       AddressOfProvider().c_str()));
}

TextBuffer AddressOfProvider() {
  return std::move(TextBuffer().Print("%" PRIxPTR, reinterpret_cast<std::uintptr_t>(&provider)));
}

OperatorName NameNode(std::string_view event, std::string_view type, std::string_view provider_name,
                      std::uint64_t index) {
  return {WithoutSuffix(event, kKernelTime), type,
          WithoutSuffix(provider_name, "ExecutionProvider"), OPMETER_EVENT_OPERATOR, index};
}

}  // namespace opmeter::hooks::ort
