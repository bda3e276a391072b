#pragma once

#include <filesystem>
#include <vector>

#include "analysis/compare/accuracy.h"
#include "measure/compare/arena.h"

namespace opmeter {

// Real samples with the original's outputs, in two parts. Lossy steps are calibrated and chosen on
// the first part, and judged on the second. A decoder's samples are the tokens of its text.
class Samples {
 public:
  enum class Part : std::uint8_t { kChoosing, kJudging };

  // An error, with the remedy, if the origin's workload or its outputs do not suit the budget.
  static Status CheckBudget(const Entrant& origin, const AccuracyBudget& budget);

  // What to tell the user at once, if there are too few samples even with copies counted.
  static std::optional<std::string> ForeseeTooFew(const Arena& arena, const Workload& all,
                                                  const AccuracyBudget& budget);

  // `all` must outlast it. Copies of a sample count once.
  static Result<Samples> Take(const Arena& arena, const Workload& all,
                              const AccuracyBudget& budget);

  std::size_t count() const { return truth_.size(); }
  std::size_t count(Part part) const { return part == Part::kChoosing ? split_ : count() - split_; }

  // The warning for when there are too few samples to split into the two parts.
  std::string WhyTooFew(const AccuracyBudget& budget) const;

  // Whether the original chooses one class for them all.
  bool HaveOneClass() const;

  Result<OutputComparison> Compare(const Entrant& rival, Part part) const;
  // The model's own inputs, for at most so many of the choosing samples.
  Result<std::vector<std::vector<Tensor>>> SomeInputs(std::size_t most) const;

 private:
  Samples(const Arena& arena, const Workload& all) : arena_(&arena), all_(&all) {}

  const Entrant& origin() const { return *arena_->origin(); }
  const std::vector<std::int32_t>& text() const { return origin().sides[0].workload->text; }
  std::size_t passage() const;
  std::size_t fewest_to_choose() const;
  std::string DescribeNeed(const AccuracyBudget& budget, std::size_t count) const;
  Result<Inputs> InputsOf(std::size_t place) const;
  // A text's samples must be run in order, from the start of a passage.
  Result<std::vector<Tensor>> Run(Worker& worker, std::size_t place) const;

  const Arena* arena_;
  const Workload* all_;
  std::vector<std::size_t> places_;  // In the workload, or in the text.
  std::vector<std::vector<Tensor>> truth_;
  std::size_t split_ = 0;
};

}  // namespace opmeter
