#include "measure/target/script.h"

#include <fmt/format.h>

#include <algorithm>

#include "measure/target/worker.h"

namespace opmeter {
namespace {

std::uint64_t HashOfInputs(const std::vector<Tensor>& tensors) {
  std::uint64_t hash = 0;
  for (const Tensor& tensor : tensors) {
    hash =
        Hash(fmt::format("{} {} {}", NameOf(tensor.type), FormatShape(tensor.shape), tensor.name),
             Hash(tensor.bytes, hash));
    for (const std::string& text : tensor.strings) hash = Hash(text, hash);
  }
  return hash;
}

}  // namespace

void Script::SetInputs(Worker& worker, const std::vector<Tensor>& inputs) {
  Add(worker, agent::UseInputs{IdOf(worker), Hold(worker, std::array{&inputs})[0]});
}

void Script::RunEach(Worker& worker, std::span<const std::vector<Tensor>* const> inputs,
                     Take<agent::Timings> take) {
  Add(worker, agent::RunEach{IdOf(worker), Hold(worker, inputs)}, std::move(take));
}

void Script::MeasureLatency(Worker& worker, const agent::Budget& budget, Nanos first_run,
                            std::span<const std::vector<Tensor>* const> cycle,
                            Take<agent::Batch> take) {
  Add(worker, agent::MeasureLatency{IdOf(worker), budget, first_run, Hold(worker, cycle)},
      std::move(take));
}

void Script::Pause(Worker& worker) { Add(worker, agent::PauseWorker{IdOf(worker)}); }

void Script::ReadCounters(Worker& worker, agent::Counters& counters) {
  Add<agent::Counters>(worker, agent::ReadCounters{IdOf(worker)},
                       [&counters](agent::Counters read) { counters = std::move(read); });
}

Status Script::Run(const std::function<void()>& on_wait) && {
  for (const Part& part : parts_) OPMETER_TRY(part.target->HoldInputs(part.inputs));
  for (const Part& part : parts_) OPMETER_TRY(RunPart(part, on_wait));
  return {};
}

Status Script::RunPart(const Part& part, const std::function<void()>& on_wait) {
  Status outcome;
  const auto listen = [&](std::size_t place, agent::Reply message) {
    const Step& step = part.steps[place];
    outcome = step.worker->Hear(message);
    if (!step.context.empty()) outcome = std::move(outcome).WithContext(step.context);
    if (outcome.ok()) step.take(std::move(message));
  };
  OPMETER_TRY(part.target->Exchange(part.requests, listen,
                                    on_wait ? on_wait : part.steps[0].worker->options_.on_wait));
  return outcome;
}

agent::WorkerId Script::IdOf(const Worker& worker) { return worker.id_; }

Script::Part& Script::PartOf(const Worker& worker) {
  Target* const target = worker.options_.target.get();
  const auto found = std::ranges::find(parts_, target, &Part::target);
  return found == parts_.end() ? parts_.emplace_back(Part{target}) : *found;
}

std::vector<std::uint64_t> Script::Hold(const Worker& worker,
                                        std::span<const std::vector<Tensor>* const> inputs) {
  std::vector<std::uint64_t> hashes;
  for (const std::vector<Tensor>* tensors : inputs) {
    const auto [known, is_new] = hashes_.try_emplace(tensors);
    if (is_new) known->second = HashOfInputs(*tensors);
    hashes.push_back(known->second);
    PartOf(worker).inputs[known->second] = tensors;
  }
  return hashes;
}

}  // namespace opmeter
