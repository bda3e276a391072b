// The steps that trade accuracy for time. docs/optimize.md has the method.

#include <fmt/format.h>

#include <algorithm>
#include <deque>
#include <map>

#include "analysis/compare/float_layers.h"
#include "core/io/atomic_file.h"
#include "core/io/temp_dir.h"
#include "formats/numpy/numpy.h"
#include "measure/compare/layer_errors.h"
#include "measure/optimize/samples.h"
#include "measure/optimize/search.h"

namespace opmeter {
namespace {

struct Candidate {
  const Recipe* recipe;
  Attempt attempt;
  SharedEntrant entrant;
  Accuracy accuracy;  // On the choosing samples.
  double time = 1;    // Over the float model's, roughly, in the phase that gains most.
};

class LossySteps {
 public:
  LossySteps(Search& search, const Samples& samples, TempDir folder, Nanos end)
      : search_(search),
        samples_(samples),
        budget_(search.request.accuracy),
        folder_(std::move(folder)),
        end_(end) {}

  Status Run() {
    constexpr double kLeastStake = 0.1;
    OPMETER_TRY(Prepare());
    std::map<std::string_view, Candidate*> families;  // The best of each.
    for (const Recipe& recipe : search_.workshop.lossy()) {
      if (StakeOf(recipe, profiles_) < kLeastStake || families.contains(recipe.family)) continue;
      OPMETER_ASSIGN(Candidate* const first, Try(recipe, {}));
      if (first != nullptr) families[recipe.family] = first;
    }
    std::vector<Candidate*> leaders;
    for (const auto& [family, leader] : families) leaders.push_back(leader);
    std::ranges::sort(leaders, {}, [](const Candidate* one) { return one->accuracy.noise; });
    for (auto leader = leaders.begin(); leader != leaders.end(); ++leader) {
      if (std::any_of(leaders.begin(), leader,
                      [&](auto* other) { return Outdoes(*other, **leader); }))
        continue;
      // The families share the time that is left, with the judging as one more.
      const Nanos share = (end_ - Now()) / (leaders.end() - leader + 1);
      OPMETER_TRY(TrySettings(*leader, Now() + share / 2));
      // A family that gets within the budget usually outdoes the rest, so this may take their time.
      OPMETER_TRY(TryFloatLayers(**leader, Now() + (end_ - Now()) / 2));
    }
    OPMETER_TRY(Judge());
    if (untried_ > 0) {
      search_.Warn("steps_untried",
                   fmt::format("time ran out before {} of the lossy steps could be tried; raise "
                               "--seconds to try them",
                               untried_));
    }
    return {};
  }

 private:
  Status Prepare() {
    constexpr std::size_t kToCalibrate = 64;
    // If it fails, the quantiser still takes what it can.
    const Result<SharedEntrant> prepared =
        search_.Make(*search_.best, search_.workshop.preparation(), {}, "preparing to quantise");
    float_ = prepared.ok() && *prepared != nullptr && search_.test.Check(**prepared).ok()
                 ? *prepared
                 : search_.best;
    OPMETER_ASSIGN(profiles_, search_.Observe(*float_));

    if (auto inputs = samples_.SomeInputs(kToCalibrate); inputs.ok()) inputs_ = *std::move(inputs);
    for (std::size_t i = 0; i < inputs_.size(); ++i) {
      OPMETER_ASSIGN(const std::string bytes, numpy::WriteNpz(inputs_[i]));
      OPMETER_ASSIGN(AtomicFile file,
                     AtomicFile::Create(folder_.path() / fmt::format("{:03}.npz", i)));
      OPMETER_TRY(file.Write(bytes));
      OPMETER_TRY(file.CommitAtOnce());
    }
    return {};
  }

  // Whether the judging samples would show the candidate to be within the budget, if its true
  // accuracy were `standard_errors` better than measured.
  bool WouldPass(const Candidate& candidate, double standard_errors) const {
    Accuracy accuracy = Shifted(candidate.accuracy, standard_errors);
    accuracy.samples = accuracy.samples * samples_.count(Samples::Part::kJudging) /
                       samples_.count(Samples::Part::kChoosing);
    return IsShownWithin(accuracy, budget_);
  }

  bool IsSafe(const Candidate& candidate) const { return WouldPass(candidate, -1); }

  // The search stops at the first candidate that looks good enough, so that candidate's accuracy
  // on the choosing samples is biased upwards. If it then fails the judging, no step is kept.
  bool NeedsFallback(const Candidate& candidate) const { return !WouldPass(candidate, -3); }

  bool Outdoes(const Candidate& a, const Candidate& b) const {
    constexpr double kFarLess = 0.1;
    return a.time <= b.time && (IsSafe(a) || a.accuracy.noise < kFarLess * b.accuracy.noise);
  }

  // Returns null if the candidate cannot be kept. A candidate that was made is then already in the
  // report.
  Result<Candidate*> Try(const Recipe& recipe, const FloatLayers& left) {
    if (left.layers.empty() && !tried_.insert(&recipe).second) return nullptr;
    Candidate candidate{&recipe, AttemptOf(search_, recipe, StakeOf(recipe, profiles_))};
    Attempt& attempt = candidate.attempt;
    if (!attempt.needs.empty() && !locked_.insert(recipe.family).second) return nullptr;
    attempt.left_in_float = left.layers;
    if (const std::size_t count = left.layers.size(); count > 0)
      attempt.trial.change.name +=
          fmt::format(", {} layer{} in float", count, count > 1 ? "s" : "");
    const Status outcome = Measure(left, candidate);
    if (outcome.ok() && candidate.entrant == nullptr) return nullptr;
    if (outcome.ok() && attempt.needs.empty())
      return &candidates_.emplace_back(std::move(candidate));
    OPMETER_TRY(search_.Record(attempt, outcome));
    return nullptr;
  }

  Status Measure(const FloatLayers& left, Candidate& candidate) {
    Attempt& attempt = candidate.attempt;
    OPMETER_ASSIGN(candidate.entrant,
                   search_.Make(*float_, {candidate.recipe, 1}, {left.nodes, folder_.path()},
                                attempt.trial.change.name));
    if (candidate.entrant == nullptr) return {};
    OPMETER_ASSIGN(const OutputComparison outputs,
                   samples_.Compare(*candidate.entrant, Samples::Part::kChoosing));
    attempt.on_choosing = candidate.accuracy = AccuracyOf(outputs.differences, budget_);
    OPMETER_TRY(search_.Race(*candidate.entrant, RaceBudget(), attempt));
    candidate.time = std::ranges::min(attempt.trial.ratios, {}, &Ratio::estimate).estimate;
    return {};
  }

  Nanos RaceBudget() const { return search_.request.live.budget / 100; }

  // The leader becomes the most accurate of its family's settings that are about as fast.
  Status TrySettings(Candidate*& leader, Nanos end) {
    constexpr double kAbout = 1.1;
    for (const Recipe& recipe : search_.workshop.lossy()) {
      if (recipe.family != leader->recipe->family) continue;
      if (IsSafe(*leader) && leader->attempt.trial.kept) break;
      if (Now() > end) {
        untried_ += tried_.contains(&recipe) ? 0 : 1;
        continue;
      }
      OPMETER_ASSIGN(Candidate* const other, Try(recipe, {}));
      if (other == nullptr) continue;
      const bool is_better = other->accuracy.noise < leader->accuracy.noise;
      if (is_better ? other->time < kAbout * leader->time
                    : leader->time >= 1 && kAbout * other->time < leader->time)
        leader = other;
    }
    return {};
  }

  Result<std::vector<LayerError>> ErrorsOf(const Candidate& candidate) const {
    constexpr std::size_t kMost = 12;
    if (inputs_.empty()) return NotFound("the model's inputs could not be made from the text");
    std::vector<Both<std::vector<Tensor>>> both;
    for (const std::vector<Tensor>& one : inputs_ | std::views::take(kMost))
      both.push_back({one, one});
    OPMETER_ASSIGN(const std::vector<Observed> own, search_.Observe(*candidate.entrant));
    search_.request.live.progress("comparing layers", 0);
    // A decoder's last phase is its decode.
    return MeasureLayers({&float_->setup, &candidate.entrant->setup}, both,
                         {std::span(profiles_).last(1), std::span(own).last(1)}, budget_);
  }

  // Leaves ever more layers in float, until the model is far within the budget or gains nothing.
  Status TryFloatLayers(const Candidate& leader, Nanos end) {
    constexpr std::size_t kMost = 5;
    constexpr double kNoGain = 0.97;
    constexpr double kHopeless = 1.5;
    if (!NeedsFallback(leader) || leader.time > kHopeless) return {};
    const Result<std::vector<LayerError>> errors = ErrorsOf(leader);
    if (!errors.ok()) {
      search_.Warn("no_layer_errors",
                   fmt::format("no layer of {} could be left in float: {}", leader.recipe->family,
                               errors.status().message()));
      return {};
    }
    const std::vector<FloatLayers> choices = ChooseFloatLayers(*errors);
    const std::size_t count = std::min(choices.size(), kMost);
    for (std::size_t i = 0; i < count; ++i) {
      OPMETER_ASSIGN(const Candidate* const other, Try(*leader.recipe, choices[i]));
      if (other == nullptr || !NeedsFallback(*other) || other->time > kNoGain) break;
      // Out of time, it goes on only until it has something to judge.
      if (Now() > end && std::ranges::any_of(candidates_, [&](const Candidate& one) {
            return one.attempt.trial.kept && WouldPass(one, 0);
          })) {
        untried_ += count - i - 1;
        break;
      }
    }
    return {};
  }

  // The judging samples see the candidates in an order that is fixed beforehand, from the most
  // accurate on, and none after the first that fails. So the risk is 5% for all of them together.
  Status Judge() {
    std::ranges::stable_sort(candidates_, {},
                             [](const Candidate& one) { return one.accuracy.noise; });
    bool has_failed = false;
    double best_time = 1;
    std::optional<std::size_t> replaced;
    for (Candidate& candidate : candidates_) {
      Attempt& attempt = candidate.attempt;
      Status outcome;
      const bool is_faster = std::exchange(attempt.trial.kept, false) && candidate.time < best_time;
      if (is_faster && (has_failed || !WouldPass(candidate, 2))) {
        outcome = Refusal(candidate.accuracy, has_failed && WouldPass(candidate, 2));
      } else if (is_faster) {
        outcome = JudgeOne(candidate, has_failed);
      }
      if (outcome.ok() && attempt.trial.kept) {
        if (replaced) search_.result.attempts[*replaced].trial.kept = false;
        if (replaced) search_.result.attempts[*replaced].trial.problem = "a later step replaced it";
        replaced = search_.result.attempts.size();
        best_time = candidate.time;
      }
      OPMETER_TRY(search_.Record(attempt, outcome));
    }
    return {};
  }

  Status JudgeOne(Candidate& candidate, bool& has_failed) {
    Attempt& attempt = candidate.attempt;
    // Its listed ratio stays the one against the float model, as that of every lossy step is.
    Attempt again{{.change = attempt.trial.change, .kept = true}};
    if (search_.result.is_lossy)
      OPMETER_TRY(search_.Race(*candidate.entrant, 3 * RaceBudget(), again));
    attempt.trial.kept = again.trial.kept;
    if (!attempt.trial.kept) return BadInput("not shown to beat a more accurate step");
    OPMETER_ASSIGN(const OutputComparison outputs,
                   samples_.Compare(*candidate.entrant, Samples::Part::kJudging));
    const Accuracy accuracy = AccuracyOf(outputs.differences, budget_);
    attempt.on_judging = accuracy;
    has_failed = !IsShownWithin(accuracy, budget_);
    return has_failed ? Refusal(accuracy, false)
                      : search_.Adopt(candidate.entrant, outputs, attempt);
  }

  Status Refusal(const Accuracy& accuracy, bool follows_failure) const {
    if (follows_failure) return BadInput("not judged, since a more accurate step failed");
    const std::optional<std::size_t> enough = SamplesToShow(accuracy, budget_);
    if (!enough) return BadInput("over the accuracy budget");
    return BadInput(
        fmt::format("too near the accuracy budget: showing that the step is within it would take "
                    "about {} samples",
                    *enough + samples_.count(Samples::Part::kChoosing)));
  }

  Search& search_;
  const Samples& samples_;
  const AccuracyBudget& budget_;
  TempDir folder_;  // For the samples to calibrate on.
  Nanos end_;
  SharedEntrant float_;
  std::vector<Observed> profiles_;

  std::vector<std::vector<Tensor>> inputs_;  // To calibrate on.
  std::set<const Recipe*> tried_;
  std::size_t untried_ = 0;            // For want of time.
  std::set<std::string_view> locked_;  // Families that have shown what a flag would gain.
  std::deque<Candidate> candidates_;
};

}  // namespace

Status TryLossySteps(Search& search, const Workload& all, Nanos end) {
  const AccuracyBudget& budget = search.request.accuracy;
  OPMETER_ASSIGN(const Samples samples, Samples::Take(search.arena, all, budget));
  if (samples.count(Samples::Part::kChoosing) == 0) {
    search.Warn("too_few_samples", samples.WhyTooFew(budget));
  } else if (!budget.max_error && samples.HaveOneClass()) {
    search.Warn("one_class",
                "no lossy step was tried: the original chooses the same class for every sample, so "
                "agreement shows nothing; give varied samples, or add --max-error");
  } else {
    OPMETER_ASSIGN(TempDir folder, TempDir::Create());
    return LossySteps(search, samples, std::move(folder), end).Run();
  }
  return {};
}

}  // namespace opmeter
