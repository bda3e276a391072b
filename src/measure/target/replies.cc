#include "measure/target/replies.h"

#include <algorithm>
#include <functional>

#include "core/profile/validate.h"

namespace opmeter {
namespace {

using std::ranges::all_of;

constexpr std::int32_t kMostThreads = 1 << 16;
// Sizes are summed, and held as signed numbers.
constexpr std::uint64_t kMostBytes = std::uint64_t{1} << 56;

bool IsCount(std::int32_t count) { return count >= 0 && count <= kMostThreads; }
bool IsTime(Nanos time) { return time >= Nanos(0) && time <= kMaxDuration; }

// With a limit on the sum too, so that none overflows.
bool AreTimes(const auto& items, auto time_of) {
  Nanos sum{};
  return all_of(items, [&](const auto& item) {
    const Nanos time = std::invoke(time_of, item);
    return IsTime(time) && IsTime(sum += time);
  });
}

bool IsShape(const Shape& shape) {
  // An empty tensor's other sizes are multiplied too.
  Shape others = shape;
  std::erase(others, 0);
  return ElementCount(others).value_or(UINT64_MAX) <= kMostBytes;
}

bool IsPossible(const Tensor& tensor) {
  if (tensor.type == ElementType::kUnknown) return true;
  if (tensor.type > ElementType::kString || !IsShape(tensor.shape)) return false;
  return tensor.type == ElementType::kString
             ? ElementCount(tensor.shape) == tensor.strings.size()
             : ByteSize(tensor.type, tensor.shape) == tensor.bytes.size();
}

bool IsPossible(const TensorSpec& spec) {
  return spec.type <= ElementType::kString &&
         all_of(spec.dimensions, [](const Dimension& one) { return one.size.value_or(0) >= 0; });
}

bool IsPossible(const TracedTensor& tensor) {
  return IsShape(tensor.shape) && tensor.bytes >= 0 && tensor.bytes <= kMostBytes;
}

bool IsPossible(const TracedRun& run) {
  const auto is_event = [](const TraceEvent& event) {
    return event.start >= -kMaxDuration && event.start <= kMaxDuration;
  };
  const auto is_node = [](const TracedNode& node) {
    return IsPossible(node.output) &&
           all_of(node.inputs, [](const TracedTensor& one) { return IsPossible(one); });
  };
  return AreTimes(run.events, &TraceEvent::duration) && all_of(run.events, is_event) &&
         all_of(run.new_nodes, is_node);
}

bool ArePossible(const auto& items) {
  return all_of(items, [](const auto& one) { return IsPossible(one); });
}

// One overload for each type of reply.
struct Values {
  bool operator()(const agent::Failure& failure) const {
    return failure.code != Code::kOk && failure.code <= Code::kInternal &&
           failure.origin <= Origin::kRuntime;
  }
  bool operator()(const agent::Loaded& loaded) const {
    return ArePossible(loaded.inputs) && IsTime(loaded.load_time) &&
           IsTime(loaded.backend.idle_call) && IsCount(loaded.threads) &&
           IsCount(loaded.threads_started);
  }
  bool operator()(const agent::Timings& timings) const {
    return !timings.latencies.empty() && AreTimes(timings.latencies, std::identity()) &&
           IsTime(timings.cpu_time) && IsTime(timings.wall_time);
  }
  bool operator()(const agent::Batch& batch) const {
    return (*this)(batch.timings) && batch.done >= 0 && batch.peak_memory_bytes <= kMostBytes;
  }
  bool operator()(const agent::Profiles& profiles) const {
    return ArePossible(profiles.runs) && AreTimes(profiles.runs, &TracedRun::duration);
  }
  bool operator()(const agent::Outputs& outputs) const { return ArePossible(outputs.tensors); }
  bool operator()(const agent::MachineFacts& machine) const {
    return machine.cores > 0 && IsCount(machine.cores) && machine.cpu_time_step >= Nanos(0) &&
           machine.cpu_time_step < std::chrono::seconds(1) && IsValid(machine.processor);
  }
  bool operator()(const agent::Counters& counters) const {
    return IsValid(counters.conditions) && counters.peak_memory_bytes <= kMostBytes &&
           IsValid(counters.processor);
  }
  bool operator()(const agent::KnownRoof& known) const {
    return !known.roof || IsValid(*known.roof);
  }
  bool operator()(const MemoryProfile& memory) const {
    return IsValid(memory) && !memory.activations && memory.cache == 0;
  }
  bool operator()(const agent::Flow& flow) const {
    std::uint64_t bytes = 0;
    return all_of(flow.steps, [&](const FlowStep& step) {
      return all_of(step.writes, [&](const FlowTensor& one) {
        return one.bytes <= kMostFlowBytes && (bytes += one.bytes) <= kMostBytes;
      });
    });
  }
  bool operator()(const CacheFacts& cache) const { return cache.bytes <= kMostBytes; }
  bool operator()(const agent::Tokens& tokens) const {
    return all_of(tokens.ids, [](std::int32_t id) { return id >= 0; });
  }
  // These hold only text, flags and numbers that are sent back.
  bool operator()(const agent::Done& /*reply*/) const { return true; }
  bool operator()(const agent::Found& /*reply*/) const { return true; }
  bool operator()(const agent::Printed& /*reply*/) const { return true; }
  bool operator()(const agent::RuntimeFacts& /*reply*/) const { return true; }
  bool operator()(const agent::StillRunning& /*reply*/) const { return true; }
  bool operator()(const agent::WorkerId& /*reply*/) const { return true; }
  bool operator()(const RuntimeLocation& /*reply*/) const { return true; }
};

template <typename Request>
bool Answers(const agent::Reply& reply, const Request& request) {
  const auto* const wanted = std::get_if<typename Request::Reply>(&reply);
  if constexpr (requires { request.inputs.size() + wanted->latencies.size(); }) {
    return wanted != nullptr && wanted->latencies.size() == request.inputs.size();
  } else if constexpr (requires { request.fewest; }) {
    const std::uint64_t most = std::max(request.runs, request.fewest);
    return wanted != nullptr && wanted->latencies.size() <= most &&
           wanted->latencies.size() >= (request.time == Nanos::max() ? most : request.fewest);
  } else {
    return wanted != nullptr;
  }
}

bool Answers(const agent::Reply& reply, const agent::AskWorker& request) {
  return std::visit([&](const auto& one) { return Answers(reply, one); }, request.request);
}

}  // namespace

bool IsInterim(const agent::Reply& message) {
  return std::holds_alternative<agent::Printed>(message) ||
         std::holds_alternative<agent::Batch>(message);
}

bool IsSound(const agent::Reply& message, const agent::Request& request) {
  if (!std::visit(Values(), message)) return false;
  if (std::holds_alternative<agent::Batch>(message))
    return std::holds_alternative<agent::MeasureLatency>(request);
  return IsInterim(message) || std::holds_alternative<agent::Failure>(message) ||
         std::visit([&](const auto& one) { return Answers(message, one); }, request);
}

}  // namespace opmeter
