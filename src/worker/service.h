#pragma once

#include <sys/types.h>

#include <memory>
#include <vector>

#include "runtimes/session.h"
#include "worker/protocol.h"

namespace opmeter::worker {

// Carries out requests. It keeps to the first runtime that one names.
class Service {
 public:
  Reply Answer(Request request);

 private:
  Status LoadRuntime(RuntimeKind kind, const std::string& path);

  Result<RuntimeFacts> Handle(const Describe& request);
  Result<Loaded> Handle(const Load& request);
  Result<Done> Handle(SetInputs& request);
  Result<Timings> Handle(const RunMany& request);
  Result<Timings> Handle(const ProfileMany& request);
  Result<Trace> Handle(const EndProfiling& request);
  Result<Done> Handle(const Pin& request);
  Result<Outputs> Handle(const GiveOutputs& request);

  std::unique_ptr<Runtime> runtime_;
  std::unique_ptr<Session> session_;
  std::vector<pid_t> old_threads_;  // From before it was loaded.

  // For further callers, where a session serves only one.
  SessionConfig config_;
  std::vector<Tensor> inputs_;
  std::vector<std::unique_ptr<Session>> others_;
};

}  // namespace opmeter::worker
