#pragma once

#include <functional>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "measure/target/target.h"

namespace opmeter {

class Worker;

// Requests to workers that their agent carries out back to back, so that the link's delay falls
// between none of them. Workers on different machines take their steps machine by machine. The
// workers and the inputs must outlast the script, and stay where they are.
class Script {
 public:
  template <typename Reply>
  using Take = std::function<void(Reply)>;

  // It goes before the errors of the steps that follow.
  void SetContext(std::string context) { context_ = std::move(context); }

  template <typename Request>
  void Ask(Worker& worker, Request request, Take<typename Request::Reply> take = {}) {
    Add(worker, agent::AskWorker{IdOf(worker), std::move(request)}, std::move(take));
  }
  void SetInputs(Worker& worker, const std::vector<Tensor>& inputs);
  // One run on each of the inputs.
  void RunEach(Worker& worker, std::span<const std::vector<Tensor>* const> inputs,
               Take<agent::Timings> take);
  // See agent::MeasureLatency. `cycle` is empty for the inputs that the worker has.
  void MeasureLatency(Worker& worker, const agent::Budget& budget, Nanos first_run,
                      std::span<const std::vector<Tensor>* const> cycle, Take<agent::Batch> take);
  // An idle runtime's threads can spin for tens of milliseconds. A request resumes the worker.
  void Pause(Worker& worker);
  void ReadCounters(Worker& worker, agent::Counters& counters);

  // Takes the steps, up to the first that fails. `on_wait` is called several times a second.
  Status Run(const std::function<void()>& on_wait = {}) &&;

 private:
  struct Step {
    Worker* worker;
    std::string context;
    Take<agent::Reply> take;
  };

  // The steps of one machine.
  struct Part {
    Target* target;
    agent::Requests requests;
    std::vector<Step> steps;
    std::map<std::uint64_t, const std::vector<Tensor>*> inputs;
  };

  template <typename Reply = agent::Done>
  void Add(Worker& worker, agent::Request request, Take<Reply> take = {}) {
    Part& part = PartOf(worker);
    part.requests.push_back(std::move(request));
    part.steps.push_back({&worker, context_, [take = std::move(take)](agent::Reply reply) {
                            if (auto* const own = std::get_if<Reply>(&reply); own && take)
                              take(std::move(*own));
                          }});
  }

  static agent::WorkerId IdOf(const Worker& worker);
  static Status RunPart(const Part& part, const std::function<void()>& on_wait);
  Part& PartOf(const Worker& worker);
  std::vector<std::uint64_t> Hold(const Worker& worker,
                                  std::span<const std::vector<Tensor>* const> inputs);

  std::vector<Part> parts_;
  std::map<const std::vector<Tensor>*, std::uint64_t> hashes_;
  std::string context_;
};

}  // namespace opmeter
