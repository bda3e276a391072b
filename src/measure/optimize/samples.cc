#include "measure/optimize/samples.h"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>
#include <random>
#include <set>

#include "base/hash.h"
#include "base/os_control_group.h"
#include "measure/generation/text.h"
#include "measure/inputs/roles.h"
#include "measure/optimize/equality.h"

namespace opmeter {
namespace {

constexpr std::size_t kFewestToChoose = 8;
constexpr std::size_t kMostToChoose = 300;

std::size_t FewestToJudge(const AccuracyBudget& budget) {
  return SamplesToShow({.agreement = 1.0}, budget).value_or(SIZE_MAX / 8);
}

std::uint64_t HashOf(const std::vector<Tensor>& tensors) {
  std::uint64_t hash = 0;
  for (const Tensor& tensor : tensors) {
    hash = Hash(tensor.bytes, Hash(FormatShape(tensor.shape), hash));
    for (const std::string& text : tensor.strings) hash = Hash(text, hash);
  }
  return hash;
}

// The places of a text's tokens, by whole passages in random order. A passage is left out if half
// of it repeats earlier text.
std::vector<std::size_t> PlacesInText(std::span<const std::int32_t> text, std::size_t passage,
                                      std::mt19937_64& random) {
  constexpr std::size_t kPhrase = 8;
  std::set<std::uint64_t> phrases;
  std::vector<std::size_t> starts;
  for (std::size_t start = 0; start + passage <= text.size(); start += passage) {
    std::size_t repeats = 0;
    for (std::size_t at = start; at + kPhrase <= start + passage; ++at) {
      const auto ids = text.subspan(at, kPhrase);
      if (!phrases.insert(Hash({reinterpret_cast<const char*>(ids.data()), ids.size_bytes()}))
               .second)
        ++repeats;
    }
    if (2 * repeats < passage) starts.push_back(start);
  }
  std::ranges::shuffle(starts, random);
  std::vector<std::size_t> places;
  for (const std::size_t start : starts) {
    for (std::size_t i = 0; i < passage; ++i) places.push_back(start + i);
  }
  return places;
}

Status CheckInputsAreReal(const Entrant& origin) {
  const Contender& first = origin.sides[0];
  if (first.workload->step()) {
    const Decoder decoder = origin.setup.config().decoder.value_or(Decoder());
    if (!decoder.takes_only_text() || !decoder.decodes)
      return BadInput("text alone does not drive this decoder; give real steps with --inputs DIR");
    return first.workload->text.empty() ? BadInput("give real text with --text FILE") : Status();
  }
  const auto real =
      std::ranges::find_if(first.samples, [](const Inputs& one) { return one.generated.empty(); });
  if (real != first.samples.end()) return {};
  return BadInput(
      fmt::format("give real samples with --inputs DIR; the values of {} would be generated",
                  first.samples[0].generated[0]));
}

}  // namespace

Status Samples::CheckBudget(const Entrant& origin, const AccuracyBudget& budget) {
  OPMETER_TRY(CheckInputsAreReal(origin).WithContext("a lossy step is judged only on real inputs"));
  if (!budget.min_agreement) return {};
  OutputDifferences itself;
  itself.Add(origin.sides[0].outputs[0], origin.sides[0].outputs[0]);
  const auto has_classes = [](const OutputDifference& one) { return one.agreement.has_value(); };
  if (std::ranges::none_of(itself.shared, has_classes))
    return BadInput(
        "--min-agreement compares class scores, and no output of the model holds class scores; use "
        "--max-error");
  const auto other = std::ranges::find_if_not(itself.shared, has_classes);
  if (budget.max_error || other == itself.shared.end()) return {};
  return BadInput(
      fmt::format("output {} holds no class scores, so --min-agreement does not limit "
                  "its error; add --max-error",
                  other->name));
}

std::optional<std::string> Samples::ForeseeTooFew(const Arena& arena, const Workload& all,
                                                  const AccuracyBudget& budget) {
  const Samples none(arena, all);
  const std::size_t most = none.text().empty() ? all.cases.size() : none.text().size();
  if (most >= none.fewest_to_choose() + FewestToJudge(budget)) return std::nullopt;
  return "only exact steps will be tried: " + none.DescribeNeed(budget, most);
}

std::string Samples::WhyTooFew(const AccuracyBudget& budget) const {
  return "no lossy step was tried: " + DescribeNeed(budget, count());
}

std::string Samples::DescribeNeed(const AccuracyBudget& budget, std::size_t count) const {
  return fmt::format(
      "this accuracy budget needs at least {} different {}, and there are {}. That minimum is "
      "enough only if a step passes on every sample, so give several times as many",
      fewest_to_choose() + FewestToJudge(budget), text().empty() ? "samples" : "tokens", count);
}

std::size_t Samples::fewest_to_choose() const {
  return text().empty() ? kFewestToChoose : passage();
}

std::size_t Samples::passage() const {
  constexpr std::int64_t kLongest = 64;
  const std::int64_t limit = origin().setup.config().decoder.value_or(Decoder()).longest_context;
  return limit > 0 ? std::min(limit, kLongest) : kLongest;
}

Result<Inputs> Samples::InputsOf(std::size_t place) const {
  return MakeInputs(origin().sides[0].loaded.inputs, origin().setup.model,
                    all_->cases[place].inputs);
}

Result<std::vector<Tensor>> Samples::Run(Worker& worker, std::size_t place) const {
  if (text().empty()) {
    OPMETER_ASSIGN(Inputs inputs, InputsOf(place));
    return ComputeOutputs(worker, inputs.tensors, inputs.warnings);
  }
  if (place % passage() == 0) {
    const auto ids = std::span(text()).subspan(place, passage());
    OPMETER_TRY(worker.SetInputs(TensorsOfSteps(ids, std::ssize(ids), 0)));
  }
  return NextLogits(worker, 1);
}

Result<Samples> Samples::Take(const Arena& arena, const Workload& all,
                              const AccuracyBudget& budget) {
  Samples samples(arena, all);
  const bool is_text = !samples.text().empty();
  std::vector<std::size_t> order(all.cases.size());
  std::iota(order.begin(), order.end(), 0);
  // A folder is often in the order of its classes.
  std::mt19937_64 random(all.cases[0].inputs.seed);
  std::ranges::shuffle(order, random);
  if (is_text) order = PlacesInText(samples.text(), samples.passage(), random);
  const std::size_t needed = FewestToJudge(budget);
  const std::size_t most =
      std::min(order.size(), std::max<std::size_t>(is_text ? 1024 : 5000, 4 * needed));
  std::uint64_t room = os::AvailableMemory() / 4;
  std::set<std::uint64_t> seen;
  const Setup& setup = samples.origin().setup;
  OPMETER_ASSIGN(LoadedWorker side, Load(setup, setup.load));
  for (auto place = order.begin(); place != order.end() && samples.count() < most && room > 0;
       ++place) {
    arena.request().progress("running the original on the samples",
                             static_cast<double>(samples.count()) / static_cast<double>(most));
    if (!is_text) {
      OPMETER_ASSIGN(const Inputs inputs, samples.InputsOf(*place));
      if (!inputs.generated.empty() || !seen.insert(HashOf(inputs.tensors)).second) continue;
    }
    OPMETER_ASSIGN(samples.truth_.emplace_back(), samples.Run(side.worker, *place));
    samples.places_.push_back(*place);
    for (const Tensor& output : samples.truth_.back())
      room -= std::min<std::uint64_t>(room, output.bytes.size());
  }
  const std::size_t count = samples.count();
  const std::size_t fewest = samples.fewest_to_choose();
  if (count < fewest + needed) return samples;
  samples.split_ = std::min({std::max(count / 4, fewest), kMostToChoose, count - needed});
  if (is_text) samples.split_ -= samples.split_ % fewest;
  return samples;
}

bool Samples::HaveOneClass() const {
  OutputDifferences against_first;
  for (const std::vector<Tensor>& outputs : truth_) against_first.Add(truth_[0], outputs);
  return AccuracyOf(against_first, {}).agreement == 1.0;
}

Result<OutputComparison> Samples::Compare(const Entrant& rival, Part part) const {
  const std::size_t first = part == Part::kChoosing ? 0 : split_;
  OutputComparison outputs{.samples = count(part)};
  OPMETER_ASSIGN(LoadedWorker side, Load(rival.setup, rival.setup.load));
  double divergences = 0;
  for (std::size_t i = 0; i < outputs.samples; ++i) {
    arena_->request().progress(part == Part::kChoosing ? rival.sides[0].name : "judging accuracy",
                               static_cast<double>(i) / static_cast<double>(outputs.samples));
    OPMETER_ASSIGN(const std::vector<Tensor> own, Run(side.worker, places_[first + i]));
    outputs.differences.Add(truth_[first + i], own);
    if (text().empty() || !outputs.differences.shared[0].problem.empty()) continue;
    divergences += Divergence(truth_[first + i][0], own[0]);
    outputs.differences.shared[0].divergence = divergences / static_cast<double>(i + 1);
  }
  return outputs;
}

Result<std::vector<std::vector<Tensor>>> Samples::SomeInputs(std::size_t most) const {
  std::vector<std::vector<Tensor>> all;
  for (std::size_t i = 0; text().empty() && i < std::min(most, split_); ++i) {
    OPMETER_ASSIGN(Inputs inputs, InputsOf(places_[i]));
    all.push_back(std::move(inputs.tensors));
  }
  if (text().empty()) return all;
  // The first passage, as a prompt.
  const Setup setup = WithoutStepping(origin().setup);
  OPMETER_ASSIGN(const LoadedWorker side, Load(setup, setup.load));
  const std::vector<TensorSpec>& specs = side.loaded.inputs;
  const auto ids = std::ranges::find(specs, InputRole::kTokens,
                                     [](const TensorSpec& one) { return RoleOf(one); });
  if (ids == specs.end()) return NotFound("the model has no input for token ids");
  const Tensor prompt = TensorsOfSteps(std::span(text()).subspan(places_[0], passage()), 1, 0)[0];
  OPMETER_ASSIGN(Inputs inputs, MakeInputs(specs, setup.model, {{{ids->name, "--text", prompt}}}));
  return std::vector<std::vector<Tensor>>{std::move(inputs.tensors)};
}

}  // namespace opmeter
