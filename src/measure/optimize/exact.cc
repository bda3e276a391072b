// The steps that leave the outputs as they are.

#include <fmt/format.h>

#include <algorithm>

#include "measure/optimize/search.h"

namespace opmeter {
namespace {

// The sizes that the user gave, by --dim or by --shape.
Ingredients SizesToFix(const Search& search) {
  const InputRequest& given = search.request.live.workload.inputs;
  Ingredients ingredients;
  for (const TensorSpec& spec : search.arena.origin()->sides[0].loaded.inputs) {
    std::vector<Dimension>& dimensions = ingredients.inputs[spec.name] = spec.dimensions;
    const auto shape = given.shapes.find(spec.name);
    for (std::size_t axis = 0; axis < dimensions.size(); ++axis) {
      const auto size = given.dimensions.find(dimensions[axis].name);
      if (size != given.dimensions.end()) dimensions[axis].size = size->second;
      if (shape != given.shapes.end()) dimensions[axis].size = shape->second[axis];
    }
  }
  return ingredients;
}

class ExactSteps {
 public:
  ExactSteps(Search& search, Nanos end)
      : search_(search), end_(end), ingredients_(SizesToFix(search)) {}

  Status Run(std::span<const Observed> profiles) {
    // With less at stake, no race could show a gain.
    constexpr double kLeastStake = 0.003;
    const bool has_tools = search_.workshop.CheckTools().ok();
    std::vector<std::pair<Recipe, std::optional<double>>> planned;
    std::vector<Recipe> unseen;
    for (const Recipe& recipe : search_.workshop.exact()) {
      if ((recipe.uses_tools && !has_tools) ||
          (recipe.needs == kFixSizes && !search_.Allows(recipe)))
        continue;
      const std::optional<double> stake = StakeOf(recipe, profiles);
      if (stake.value_or(1) >= kLeastStake) {
        planned.emplace_back(recipe, stake);
      } else if (!recipe.uses_tools && !IsMarked(recipe, profiles)) {
        unseen.push_back(recipe);
      }
    }
    // A step that is not allowed is measured last, for what it would add to the others.
    const auto locked = std::ranges::stable_partition(
        planned, [&](const auto& one) { return search_.Allows(one.first); });
    left_ = std::ssize(planned) + 1;
    for (const auto& [recipe, stake] : std::span(planned.begin(), locked.begin()))
      OPMETER_TRY(TryAlone(recipe, stake));
    OPMETER_TRY(TryTogether(unseen));
    for (const auto& [recipe, stake] : locked) OPMETER_TRY(TryAlone(recipe, stake));
    return {};
  }

 private:
  static bool IsMarked(const Recipe& recipe, std::span<const Observed> profiles) {
    return std::ranges::any_of(profiles[0].profile.source_nodes, [&](const SourceNode& node) {
      return std::ranges::count(recipe.patterns, node.pattern) > 0;
    });
  }

  Status TryAlone(const Recipe& recipe, std::optional<double> stake) {
    Attempt attempt = AttemptOf(search_, recipe, stake);
    Result<SharedEntrant> rival =
        search_.Make(*search_.best, {&recipe, 1}, ingredients_, recipe.name);
    // An earlier step may have changed the spelling that this one looks for.
    if (const SharedEntrant& origin = search_.arena.origin();
        rival.ok() && *rival == nullptr && !attempt.needs.empty() && search_.best != origin)
      rival = search_.Make(*origin, {&recipe, 1}, ingredients_, recipe.name);
    left_ -= 1;
    if (rival.ok() && *rival == nullptr) return {};
    const Status outcome = rival.ok() ? Try(*rival, 1, attempt) : std::move(rival).status();
    const double threshold = search_.request.live.threshold;
    const std::vector<Ratio>& ratios = attempt.trial.ratios;
    // A step that looks slower is not retried with the others, since it would hide their gain.
    constexpr double kLooksSlower = 1.04;
    const bool is_slower = std::ranges::any_of(ratios, [&](const Ratio& one) {
      return one.estimate > kLooksSlower || one.low > 1 + threshold;
    });
    if (!ratios.empty() && !(outcome.ok() && attempt.trial.kept) && !is_slower &&
        attempt.needs.empty()) {
      undecided_.push_back(recipe);
      looks_faster_ |= std::ranges::min(ratios, {}, &Ratio::estimate).estimate < 1 - threshold;
    }
    return search_.Record(std::move(attempt), outcome);
  }

  // Gains that are each too small to show may add up, or show in a longer race. One step may also
  // uncover another's pattern.
  Status TryTogether(const std::vector<Recipe>& unseen) {
    std::vector<Recipe> recipes = undecided_;
    left_ -= 1;
    Result<SharedEntrant> rival = search_.Make(*search_.best, recipes, ingredients_, "combining");
    if (!rival.ok()) return search_.Record({{{"the undecided steps together"}}}, rival.status());
    const SharedEntrant base = *rival == nullptr ? search_.best : *rival;
    std::vector<Recipe> uncovered;
    for (const Recipe& recipe : unseen) {
      if (std::ranges::count(base->setup.model.graph.nodes, recipe.name, &Node::pattern) > 0)
        uncovered.push_back(recipe);
    }
    if (uncovered.empty() && recipes.size() < 2 && !looks_faster_) return {};
    recipes.insert(recipes.end(), uncovered.begin(), uncovered.end());
    const std::string name =
        fmt::format("{}{}", fmt::join(recipes | std::views::transform(&Recipe::name), " + "),
                    recipes.size() == 1 && uncovered.empty() ? ", for longer" : "");
    if (!uncovered.empty()) rival = search_.Make(*base, uncovered, ingredients_, name);
    if (rival.ok() && *rival == nullptr) return {};
    Attempt attempt{{{name}}};
    const Status outcome = rival.ok() ? Try(*rival, 3, attempt) : std::move(rival).status();
    return search_.Record(std::move(attempt), outcome);
  }

  // The race gets `shares` times a usual one's time.
  Status Try(const SharedEntrant& rival, int shares, Attempt& attempt) {
    constexpr int kUsualInBudget = 10;
    OPMETER_ASSIGN(const OutputComparison outputs, search_.test.Check(*rival));
    // One share of what is left is for a confirmation.
    const Nanos budget = shares * std::min((end_ - Now()) / (left_ + shares + 1),
                                           search_.request.live.budget / kUsualInBudget);
    OPMETER_TRY(search_.Race(*rival, budget, attempt));
    return attempt.trial.kept && attempt.needs.empty() ? search_.Adopt(rival, outputs, attempt)
                                                       : Status();
  }

  Search& search_;
  Nanos end_;
  Ingredients ingredients_;
  std::ptrdiff_t left_ = 0;  // The number of races still to run.
  std::vector<Recipe> undecided_;
  bool looks_faster_ = false;  // At least one undecided step looks faster.
};

}  // namespace

Status TryExactSteps(Search& search, std::span<const Observed> profiles, Nanos end) {
  return ExactSteps(search, end).Run(profiles);
}

}  // namespace opmeter
