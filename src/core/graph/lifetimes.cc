#include "core/graph/lifetimes.h"

#include <algorithm>
#include <string_view>
#include <unordered_map>
#include <utility>

namespace opmeter {
namespace {

// Time is counted in the steps that have been taken.
class Lifetimes {
 public:
  explicit Lifetimes(std::span<const FlowStep> steps) {
    for (std::size_t i = 0; i < steps.size(); ++i) {
      const FlowStep& step = steps[i];
      while (scopes_.size() > std::size_t{step.depth} + 1) CloseScope();
      if (step.starts_call) EndCall();
      if (i + 1 < steps.size() && steps[i + 1].depth > step.depth) {
        scopes_.push_back({&step, taken_.size()});
      } else {
        Take(step);
      }
    }
    while (scopes_.size() > 1) CloseScope();
    EndCall();
    // Only now is each tensor's last use known.
    for (const auto& [older, newer] : overwrites_) {
      Life& life = lives_[older];
      if (life.last == lives_[newer].first && life.first < life.last && !life.is_result)
        --life.last;
    }
  }

  Activations Peak() const {
    std::vector<std::uint64_t> live(taken_.size() + 1);
    for (const Life& life : lives_) {
      live[life.first] += life.tensor->bytes;
      live[life.last + 1] -= life.tensor->bytes;
    }
    for (std::size_t time = 1; time < live.size(); ++time) live[time] += live[time - 1];
    live.pop_back();
    Activations found;
    // Of a long run, the fullest step of each stretch.
    constexpr std::size_t kMostPoints = 2000;
    const std::size_t stretch = live.size() / kMostPoints + 1;
    std::size_t peak = 0;
    for (std::size_t time = 0; time < live.size(); ++time) {
      if (live[time] > live[peak]) peak = time;
      if (time % stretch == 0) found.over_run.emplace_back();
      if (live[time] >= found.over_run.back().bytes)
        found.over_run.back() = {taken_[time]->node, live[time]};
    }
    if (!live.empty()) found.peak = {taken_[peak]->node, live[peak]};
    found.live_at_peak = LiveAt(peak);
    std::ranges::stable_sort(found.live_at_peak, std::greater(), &LiveTensor::bytes);
    return found;
  }

 private:
  struct Life {
    const FlowStep* writer;
    const FlowTensor* tensor;
    std::size_t first;
    std::size_t last;
    bool is_result = false;  // It or a view of it.
  };

  struct Scope {
    const FlowStep* holder = nullptr;
    std::size_t start = 0;
    std::vector<std::size_t> results;  // These three are places in `lives_`.
    std::vector<std::size_t> results_of_last_call;
    std::vector<std::size_t> gathered;
  };

  // What a loop has gathered of one tensor is listed once.
  std::vector<LiveTensor> LiveAt(std::size_t time) const {
    std::vector<LiveTensor> live;
    std::unordered_map<std::string_view, std::size_t> gathered;
    for (const auto& [writer, tensor, first, last, is_result] : lives_) {
      if (time < first || last < time || tensor->bytes == 0) continue;
      const std::size_t place = tensor->is_gathered
                                    ? gathered.try_emplace(tensor->key, live.size()).first->second
                                    : live.size();
      if (place == live.size())
        live.push_back({tensor->name + (tensor->is_gathered ? " (of every turn)" : ""),
                        writer->node, tensor->shape});
      live[place].bytes += tensor->bytes;
    }
    return live;
  }

  void Take(const FlowStep& step) {
    const std::size_t now = taken_.size();
    taken_.push_back(&step);
    std::optional<std::size_t> viewed;
    for (const std::string& key : step.reads) {
      const auto known = by_key_.find(key);
      if (known == by_key_.end()) continue;
      lives_[known->second].last = now;
      if (&key == step.reads.data()) viewed = known->second;
    }
    if (const auto older = by_key_.find(step.may_overwrite);
        older != by_key_.end() && !step.is_view && !step.writes.empty() &&
        lives_[older->second].tensor->bytes == step.writes[0].bytes) {
      overwrites_.emplace_back(older->second, lives_.size());
    }
    for (const FlowTensor& tensor : step.writes) {
      const bool is_view = step.is_view && &tensor == step.writes.data();
      if (is_view && !viewed) {
        by_key_.erase(tensor.key);
        continue;
      }
      if (!is_view) lives_.push_back({&step, &tensor, now, now});
      const std::size_t life = by_key_[tensor.key] = is_view ? *viewed : lives_.size() - 1;
      lives_[life].is_result |= tensor.is_result;
      if (tensor.is_result) scopes_.back().results.push_back(life);
      if (tensor.is_gathered) scopes_.back().gathered.push_back(life);
    }
  }

  void EndCall() {
    Scope& scope = scopes_.back();
    for (const auto* results : {&scope.results, &scope.results_of_last_call}) {
      for (const std::size_t life : *results) lives_[life].last = taken_.size() - 1;
    }
    scope.results_of_last_call = std::exchange(scope.results, {});
  }

  // The holder's inputs last as long as its subgraph runs, and its outputs take the results' place.
  void CloseScope() {
    EndCall();
    const FlowStep& holder = *scopes_.back().holder;
    // The holder copies what it has gathered into its outputs.
    for (const std::size_t life : scopes_.back().gathered) lives_[life].last = taken_.size();
    const std::size_t start = scopes_.back().start;
    const std::size_t written = lives_.size();
    scopes_.pop_back();
    Take(holder);
    for (std::size_t i = written; holder.writes_from_start && i < lives_.size(); ++i)
      lives_[i].first = start;
  }

  std::vector<const FlowStep*> taken_;
  std::vector<Life> lives_;
  std::vector<std::pair<std::size_t, std::size_t>> overwrites_;  // Places in `lives_`.
  std::unordered_map<std::string_view, std::size_t> by_key_;
  std::vector<Scope> scopes_{1};
};

}  // namespace

Activations FindLiveTensors(std::span<const FlowStep> steps) { return Lifetimes(steps).Peak(); }

}  // namespace opmeter
