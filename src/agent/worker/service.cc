#include "agent/worker/service.h"

#include <algorithm>

#include "agent/installation.h"
#include "agent/os/os.h"
#include "agent/worker/callers.h"
#include "agent/worker/heartbeat.h"

namespace opmeter::agent {
namespace {

Result<Timings> Repeat(Channel& agent, const auto& request, auto step) {
  Timings timings;
  Heartbeat heartbeat(agent);
  const Nanos cpu_start = ProcessCpuTime();
  const Nanos start = Now();
  do {
    OPMETER_TRY(step(timings, heartbeat));
    heartbeat.AfterRun();
  } while (timings.latencies.size() < request.fewest ||
           (timings.latencies.size() < request.runs && Now() - start < request.time));
  timings.cpu_time = ProcessCpuTime() - cpu_start;
  timings.wall_time = Now() - start;
  return timings;
}

}  // namespace

Reply Service::Answer(WorkerRequest request) {
  return std::visit([this](auto& one) { return ToReply(this->Handle(one)); }, request);
}

Status Service::LoadRuntime(std::string_view name, const std::string& path) {
  if (runtime_ != nullptr) return {};
  OPMETER_ASSIGN(const Loader* const loader, LoaderOf(name));
  if (const char* variable = loader->info.telemetry_switch) os::SetVariable(variable, "1");
  OPMETER_ASSIGN(runtime_, loader->load(path));
  return {};
}

Status Service::TimeRun(Timings& timings) {
  OPMETER_TRY(session_->Ready());
  const Nanos start = Now();
  OPMETER_TRY(session_->Run());
  last_latency_ = Now() - start;
  timings.latencies.push_back(last_latency_);
  return {};
}

Result<RuntimeFacts> Service::Handle(const Describe& request) {
  OPMETER_TRY(LoadRuntime(request.runtime, request.library));
  RuntimeFacts facts{runtime_->version()};
  OPMETER_ASSIGN(facts.backends, runtime_->Backends());
  return facts;
}

Result<Loaded> Service::Handle(const Load& request) {
  OPMETER_TRY(LoadRuntime(request.config.runtime, request.config.options.Text(kRuntimeLib)));
  session_.reset();
  others_.clear();
  load_ = request;
  last_latency_ = {};
  if (request.frees_at_once) os::ReturnLargeBlocksAtOnce();
  old_threads_ = os::ThreadIds();
  const Nanos start = Now();
  OPMETER_ASSIGN(session_, runtime_->Open(request.config, request.site));
  const Nanos load_time = Now() - start;
  if (request.is_weighed) {
    OPMETER_ASSIGN(after_load_, WeighAfterLoad(request));
  }
  const auto started = static_cast<int>(std::ranges::count_if(
      os::ThreadIds(), [&](int id) { return std::ranges::count(old_threads_, id) == 0; }));
  return Loaded{runtime_->version(),
                session_->inputs(),
                load_time,
                started,
                session_->CountThreads(started),
                session_->profiles_single_runs(),
                session_->backend()};
}

Result<Timings> Service::Handle(SetInputs& request) {
  OPMETER_CHECK(session_ != nullptr);
  if (request.runs > 0 && last_latency_ > Nanos(0) && last_latency_ < SetInputs::kLongestWithLeadIn)
    OPMETER_TRY(session_->Run());
  if (load_.has_many_callers && !session_->serves_many_callers()) inputs_ = request.inputs;
  for (const std::unique_ptr<Session>& other : others_) OPMETER_TRY(other->SetInputs(inputs_));
  OPMETER_TRY(session_->SetInputs(request.inputs));
  // The request's copy of the inputs is no part of the model's peak. The agent has read the peak
  // from before this request.
  for (Tensor& input : std::exchange(request.inputs, {})) os::DiscardPages(input.bytes);
  os::ForgetPeakMemory();
  return request.runs == 0 ? Timings() : Handle(RunMany{request.runs});
}

Result<Timings> Service::Handle(const RunMany& request) {
  OPMETER_CHECK(session_ != nullptr);
  if (request.callers == 1) {
    for (const Nanos start = Now(); request.lead_in > Nanos(0) && Now() - start < request.lead_in;)
      OPMETER_TRY(session_->Run());
    return Repeat(agent_, request,
                  [&](Timings& timings, Heartbeat& /*heartbeat*/) { return TimeRun(timings); });
  }
  OPMETER_CHECK(load_.has_many_callers);
  std::vector<Session*> callers(request.callers, session_.get());
  for (std::size_t i = 1; i < callers.size() && !session_->serves_many_callers(); ++i) {
    if (others_.size() < i) {
      OPMETER_ASSIGN(std::unique_ptr<Session> other, runtime_->Open(load_.config, load_.site));
      OPMETER_TRY(other->SetInputs(inputs_));
      others_.push_back(std::move(other));
    }
    callers[i] = others_[i - 1].get();
  }
  Heartbeat heartbeat(agent_);
  return RunCallers(callers, request.runs, heartbeat);
}

Result<Done> Service::Handle(const Pin& request) {
  std::vector<int> threads = os::ThreadIds();
  // The caller's thread is the first.
  threads.erase(std::remove_if(threads.begin() + 1, threads.end(),
                               [&](int id) { return std::ranges::count(old_threads_, id) > 0; }),
                threads.end());
  os::PinThreads(threads, request.first_core);
  return Done{};
}

Result<Timings> Service::Handle(const ProfileMany& request) {
  constexpr Nanos kLongRun = std::chrono::milliseconds(200);
  OPMETER_CHECK(session_ != nullptr && session_->profiles_single_runs());
  return Repeat(agent_, request, [&](Timings& timings, Heartbeat& heartbeat) -> Status {
    // Writing the last profile's file left the caches cold.
    if (last_latency_ < kLongRun) OPMETER_TRY(session_->Run());
    heartbeat.AfterRun();
    OPMETER_TRY(TimeRun(timings));
    heartbeat.AfterRun();
    return session_->RunProfiled();
  });
}

Result<Done> Service::Handle(const EndProfiling& /*request*/) {
  OPMETER_CHECK(session_ != nullptr);
  OPMETER_TRY(session_->EndProfiling());
  return Done{};
}

Result<Profiles> Service::Handle(const TakeProfiles& /*request*/) {
  OPMETER_CHECK(session_ != nullptr);
  return Profiles{session_->TakeTracedRuns()};
}

Result<CacheFacts> Service::Handle(const DescribeCache& /*request*/) {
  OPMETER_CHECK(session_ != nullptr);
  return session_->DescribeCache();
}

Result<Tokens> Service::Handle(const Tokenise& request) {
  OPMETER_CHECK(session_ != nullptr);
  OPMETER_ASSIGN(std::vector<std::int32_t> ids, session_->Tokenise(request.text));
  return Tokens{std::move(ids)};
}

Result<MemoryProfile> Service::Handle(const Weigh& /*request*/) {
  OPMETER_CHECK(session_ != nullptr && after_load_.has_value());
  Heartbeat heartbeat(agent_);
  return WeighRuns(*runtime_, load_, *after_load_, std::move(session_), heartbeat);
}

Result<Flow> Service::Handle(const TraceFlow& /*request*/) {
  OPMETER_CHECK(session_ != nullptr);
  OPMETER_ASSIGN(std::vector<FlowStep> steps, session_->TraceFlow());
  return Flow{std::move(steps)};
}

Result<Outputs> Service::Handle(const GiveOutputs& /*request*/) {
  OPMETER_CHECK(session_ != nullptr);
  OPMETER_ASSIGN(std::vector<Tensor> tensors, session_->RunForOutputs());
  return Outputs{std::move(tensors)};
}

}  // namespace opmeter::agent
