#pragma once

#include <memory>
#include <vector>

#include "agent/protocol/channel.h"
#include "agent/worker/memory.h"
#include "runtimes/session.h"

namespace opmeter::agent {

// A worker's work. It keeps to the first runtime that a request names.
class Service {
 public:
  explicit Service(Channel& agent) : agent_(agent) {}

  Reply Answer(WorkerRequest request);

 private:
  Status LoadRuntime(std::string_view name, const std::string& path);
  Status TimeRun(Timings& timings);

  Result<RuntimeFacts> Handle(const Describe& request);
  Result<Loaded> Handle(const Load& request);
  Result<Timings> Handle(SetInputs& request);
  Result<Timings> Handle(const RunMany& request);
  Result<Timings> Handle(const ProfileMany& request);
  Result<Done> Handle(const EndProfiling& request);
  Result<Profiles> Handle(const TakeProfiles& request);
  Result<Done> Handle(const Pin& request);
  Result<Outputs> Handle(const GiveOutputs& request);
  Result<CacheFacts> Handle(const DescribeCache& request);
  Result<Tokens> Handle(const Tokenise& request);
  Result<MemoryProfile> Handle(const Weigh& request);
  Result<Flow> Handle(const TraceFlow& request);

  Channel& agent_;
  std::unique_ptr<Runtime> runtime_;
  std::unique_ptr<Session> session_;
  Nanos last_latency_{};
  std::vector<int> old_threads_;  // From before the model was loaded.
  Load load_;
  std::optional<os::OwnMemory> after_load_;  // If the load is to be weighed.

  // For further callers, where a session serves only one.
  std::vector<Tensor> inputs_;
  std::vector<std::unique_ptr<Session>> others_;
};

}  // namespace opmeter::agent
