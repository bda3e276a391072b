#include "worker/service.h"

#include <array>
#include <filesystem>
#include <iterator>

#include "runtimes/litert/session.h"
#include "runtimes/onnxruntime/session.h"
#include "runtimes/tensorflow/session.h"

namespace opmeter::worker {
namespace {

int CountThreads() {
  std::error_code ignored;
  const std::filesystem::directory_iterator tasks("/proc/self/task", ignored);
  return static_cast<int>(std::distance(begin(tasks), end(tasks)));
}

Status TimeRun(Session& session, Timings& timings) {
  const Nanos start = Now();
  OPMETER_TRY(session.Run());
  const Nanos latency = Now() - start;
  timings.latencies.push_back(latency);
  return {};
}

Result<Timings> Repeat(std::uint64_t count, Nanos time, auto step) {
  Timings timings;
  const Nanos cpu_start = ProcessCpuTime();
  const Nanos start = Now();
  do {
    OPMETER_TRY(step(timings));
  } while (timings.latencies.size() < count && Now() - start < time);
  timings.cpu_time = ProcessCpuTime() - cpu_start;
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
  const int threads = CountThreads();
  const Nanos start = Now();
  OPMETER_ASSIGN(session_, runtime_->Open(request.config));
  const Nanos load_time = Now() - start;
  return Loaded{runtime_->version(), session_->inputs(), load_time, CountThreads() - threads,
                session_->profiles_single_runs()};
}

Result<Done> Service::Handle(SetInputs& request) {
  OPMETER_CHECK(session_ != nullptr);
  OPMETER_TRY(session_->SetInputs(std::move(request.inputs)));
  return Done{};
}

Result<Timings> Service::Handle(const RunMany& request) {
  OPMETER_CHECK(session_ != nullptr);
  return Repeat(request.runs, request.time,
                [&](Timings& timings) { return TimeRun(*session_, timings); });
}

Result<Timings> Service::Handle(const ProfileMany& request) {
  OPMETER_CHECK(session_ != nullptr && session_->profiles_single_runs());
  return Repeat(request.rounds, request.time, [&](Timings& timings) -> Status {
    // Writing the last profile's file left the caches cold.
    OPMETER_TRY(session_->Run());
    OPMETER_TRY(TimeRun(*session_, timings));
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
