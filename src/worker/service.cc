#include "worker/service.h"

#include <filesystem>
#include <iterator>

#include "runtimes/onnxruntime/backends.h"
#include "runtimes/onnxruntime/session.h"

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

Result<const onnxruntime::Library*> Service::Runtime(const std::string& path) {
  if (library_) return &*library_;
  OPMETER_ASSIGN(onnxruntime::Library library, onnxruntime::Library::Open(path));
  return &library_.emplace(std::move(library));
}

Result<RuntimeFacts> Service::Handle(const Describe& request) {
  OPMETER_ASSIGN(const onnxruntime::Library* library, Runtime(request.library));
  RuntimeFacts facts{library->version()};
  OPMETER_ASSIGN(facts.backends, onnxruntime::BuiltInBackends(*library));
  return facts;
}

Result<Loaded> Service::Handle(const Load& request) {
  OPMETER_ASSIGN(const onnxruntime::Library* library, Runtime(request.config.library));
  session_.reset();
  const int threads = CountThreads();
  const Nanos start = Now();
  OPMETER_ASSIGN(session_, onnxruntime::OpenSession(*library, request.config));
  const Nanos load_time = Now() - start;
  return Loaded{library->version(), session_->inputs(), load_time, CountThreads() - threads,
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

Result<Done> Service::Handle(const EndProfiling& /*request*/) {
  OPMETER_CHECK(session_ != nullptr);
  OPMETER_TRY(session_->EndProfiling());
  return Done{};
}

}  // namespace opmeter::worker
