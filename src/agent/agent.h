#pragma once

#include <map>
#include <memory>
#include <span>

#include "agent/model_store.h"
#include "agent/protocol/channel.h"
#include "agent/scratch.h"
#include "agent/worker_process.h"

namespace opmeter::agent {

// Owns one machine for one desk: its workers, the models and inputs that were sent, its scratch
// files and its roof.
class Agent {
 public:
  // `program` is what starts a worker. The streams are the desk's.
  Agent(std::string program, int input, int output)
      : program_(std::move(program)), desk_{{input, output}, input} {}

  // Answers requests until the desk's stream ends.
  void Serve();

 private:
  bool Greet();

  Reply Handle(const Hello& request);
  static Reply Handle(const Locate& request);
  static Reply Handle(const GiveRoof& request);
  Reply Handle(const FindModel& request);
  Reply Handle(const StoreFile& request);
  Reply Handle(HoldInputs& request);
  Reply Handle(const DropAllInputs& request);
  Reply Handle(const StartWorker& request);
  Reply Handle(AskWorker& request);
  Reply Handle(const UseInputs& request);
  Reply Handle(const RunEach& request);
  Reply Handle(const MeasureLatency& request);
  Reply Handle(const PauseWorker& request);
  Reply Handle(const ReadCounters& request);
  Reply Handle(const StopWorker& request);

  WorkerProcess& WorkerOf(WorkerId worker) { return *workers_.at(worker.number); }
  Reply RunOn(WorkerId worker, std::uint64_t hash, std::uint64_t runs);
  // Runs whole cycles, unless the batch's number of runs is reached. `done` counts the runs.
  Reply RunCycles(const MeasureLatency& request, const RunMany& batch, std::uint64_t& done);

  // These two work on the scratch files before and after a worker's own part.
  Status ArrangeSite(WorkerId worker, Load& load);
  Status AddFiles(WorkerId worker, const WorkerRequest& request, Reply& reply);

  std::string program_;
  Desk desk_;
  // These two are declared before the workers, so that files are removed after those have ended.
  Scratch scratch_;
  ModelStore models_{scratch_};
  std::map<std::uint64_t, WorkerRequest> inputs_;  // Each is a SetInputs.
  std::map<std::uint32_t, std::unique_ptr<WorkerProcess>> workers_;
  std::uint32_t workers_started_ = 0;
};

}  // namespace opmeter::agent
