#pragma once

#include <map>
#include <memory>

#include "agent/protocol.h"
#include "agent/scratch.h"
#include "agent/worker_process.h"

namespace opmeter::agent {

// Owns one machine for one desk: its workers, its scratch files and its roof.
class Agent {
 public:
  // The desk's streams.
  Agent(int input, int output) : desk_input_(input), desk_(input, output) {}

  // Answers requests until the desk's stream ends.
  void Serve();

 private:
  static Reply Handle(const DescribeMachine& request);
  static Reply Handle(const Locate& request);
  static Reply Handle(const GiveRoof& request);
  Reply Handle(const StoreFile& request);
  Reply Handle(const StartWorker& request);
  Reply Handle(AskWorker& request);
  Reply Handle(const PauseWorker& request);
  Reply Handle(const ReadCounters& request);
  Reply Handle(const StopWorker& request);

  // These two work on the scratch files before and after a worker's own part.
  Status ArrangeSite(WorkerId worker, Load& load);
  Status AddFiles(WorkerId worker, const WorkerRequest& request, Reply& reply);

  int desk_input_;
  Channel desk_;
  Scratch scratch_;  // Declared before the workers, so that it is removed after they have ended.
  std::map<std::uint32_t, std::unique_ptr<WorkerProcess>> workers_;
  std::uint32_t workers_started_ = 0;
};

}  // namespace opmeter::agent
