#include "worker/service.h"

#include <algorithm>
#include <array>

#include "runtimes/litert/session.h"
#include "runtimes/onnxruntime/session.h"
#include "runtimes/tensorflow/session.h"
#include "worker/heartbeat.h"
#include "worker/threads.h"

namespace opmeter::worker {
namespace {

Status TimeRun(Session& session, Timings& timings) {
  const Nanos start = Now();
  OPMETER_TRY(session.Run());
  const Nanos latency = Now() - start;
  timings.latencies.push_back(latency);
  return {};
}

Result<Timings> Repeat(std::uint64_t count, Nanos time, auto step) {
  Timings timings;
  Heartbeat heartbeat;
  const Nanos cpu_start = ProcessCpuTime();
  const Nanos start = Now();
  do {
    OPMETER_TRY(step(timings, heartbeat));
    heartbeat.AfterRun();
  } while (timings.latencies.size() < count && Now() - start < time);
  timings.cpu_time = ProcessCpuTime() - cpu_start;
  timings.wall_time = Now() - start;
  return timings;
}

}  // namespace

Reply Service::Answer(Request request) {
  return std::visit(
      [this](auto& command) -> Reply {
        auto result = Handle(command);
        if (result.ok()) return *std::move(result);
        const Status& error = result.status();
        return Failure{error.code(), error.origin(), std::string(error.message())};
      },
      request);
}

Status Service::LoadRuntime(RuntimeKind kind, const std::string& path) {
  // Indexed by RuntimeKind.
  constexpr std::array kLoaders = {onnxruntime::Load, litert::Load, tensorflow::Load};
  if (runtime_ != nullptr) return {};
  OPMETER_ASSIGN(runtime_, kLoaders[static_cast<std::size_t>(kind)](path));
  return {};
}

Result<RuntimeFacts> Service::Handle(const Describe& request) {
  OPMETER_TRY(LoadRuntime(request.runtime, request.library));
  RuntimeFacts facts{runtime_->version()};
  OPMETER_ASSIGN(facts.backends, runtime_->Backends());
  return facts;
}

Result<Loaded> Service::Handle(const Load& request) {
  OPMETER_TRY(LoadRuntime(request.config.runtime, request.config.library));
  session_.reset();
  others_.clear();
  config_ = request.config;
  old_threads_ = ThreadIds();
  const Nanos start = Now();
  OPMETER_ASSIGN(session_, runtime_->Open(request.config));
  const Nanos load_time = Now() - start;
  return Loaded{runtime_->version(),
                session_->inputs(),
                load_time,
                static_cast<int>(std::ssize(ThreadIds()) - std::ssize(old_threads_)),
                session_->profiles_single_runs(),
                session_->backend()};
}

Result<Done> Service::Handle(SetInputs& request) {
  OPMETER_CHECK(session_ != nullptr);
  if (!session_->serves_many_callers()) inputs_ = request.inputs;
  for (const std::unique_ptr<Session>& other : others_) OPMETER_TRY(other->SetInputs(inputs_));
  OPMETER_TRY(session_->SetInputs(std::move(request.inputs)));
  return Done{};
}

Result<Timings> Service::Handle(const RunMany& request) {
  OPMETER_CHECK(session_ != nullptr);
  if (request.callers == 1) {
    for (const Nanos start = Now(); request.lead_in > Nanos(0) && Now() - start < request.lead_in;)
      OPMETER_TRY(session_->Run());
    return Repeat(request.runs, request.time, [&](Timings& timings, Heartbeat& /*heartbeat*/) {
      return TimeRun(*session_, timings);
    });
  }
  std::vector<Session*> callers(request.callers, session_.get());
  for (std::size_t i = 1; i < callers.size() && !session_->serves_many_callers(); ++i) {
    if (others_.size() < i) {
      OPMETER_ASSIGN(std::unique_ptr<Session> other, runtime_->Open(config_));
      OPMETER_TRY(other->SetInputs(inputs_));
      others_.push_back(std::move(other));
    }
    callers[i] = others_[i - 1].get();
  }
  return RunCallers(callers, request.runs);
}

Result<Done> Service::Handle(const Pin& request) {
  std::vector<pid_t> threads = ThreadIds();
  // The caller's is the first.
  threads.erase(std::remove_if(threads.begin() + 1, threads.end(),
                               [&](pid_t id) { return std::ranges::count(old_threads_, id) > 0; }),
                threads.end());
  PinThreads(threads, request.first_core);
  return Done{};
}

Result<Timings> Service::Handle(const ProfileMany& request) {
  OPMETER_CHECK(session_ != nullptr && session_->profiles_single_runs());
  return Repeat(request.rounds, request.time,
                [&](Timings& timings, Heartbeat& heartbeat) -> Status {
                  // Writing the last profile's file left the caches cold.
                  OPMETER_TRY(session_->Run());
                  heartbeat.AfterRun();
                  OPMETER_TRY(TimeRun(*session_, timings));
                  heartbeat.AfterRun();
                  return session_->RunProfiled();
                });
}

Result<Trace> Service::Handle(const EndProfiling& /*request*/) {
  OPMETER_CHECK(session_ != nullptr);
  OPMETER_ASSIGN(std::vector<TracedRun> runs, session_->EndProfiling());
  return Trace{std::move(runs)};
}

Result<Outputs> Service::Handle(const GiveOutputs& /*request*/) {
  OPMETER_CHECK(session_ != nullptr);
  OPMETER_ASSIGN(std::vector<Tensor> tensors, session_->RunForOutputs());
  return Outputs{std::move(tensors)};
}

}  // namespace opmeter::worker
