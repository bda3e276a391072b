// Findings about how the model and its runtime are set up, which need no operator's time.

#include <fmt/format.h>

#include <algorithm>

#include "analysis/findings/survey.h"

namespace opmeter::findings {
namespace {

// The command that compares with full optimisation. Empty if the level was not lowered.
std::vector<std::string> AgainstOptimised(const Survey& survey) {
  const auto& [name, full, without_layouts] = survey.summary.source.traits->optimisation;
  const std::string_view level = survey.setting(name);
  const bool may_gain =
      level != without_layouts ||
      std::ranges::count(survey.summary.operators, "convolution", &OperatorSummary::family) > 0;
  if (level.empty() || level == full || !may_gain) return {};
  return survey.Compare({fmt::format("--b-{}", name), std::string(full)});
}

void LookAtOptimisation(Survey& survey) {
  const std::vector<std::string> command = AgainstOptimised(survey);
  if (command.empty()) return;
  survey.found.push_back({"optimisation_off",
                          "The runtime's graph optimisation is set below its default level",
                          "Test the default level before you change the model.", command});
}

void LookAtInitializers(Survey& survey) {
  const std::uint32_t count = survey.summary.source.overridable_weights;
  if (count == 0) return;
  survey.found.push_back(
      {"initializers_as_inputs",
       fmt::format("The model lists {} of its initializers as inputs too, so the runtime cannot "
                   "fold or fuse them",
                   count),
       "Unless you feed those weights, remove them from `graph.input`, or export with "
       "keep_initializers_as_inputs=False.",
       survey.Optimize({})});
}

void LookAtInstructions(Survey& survey) {
  const Source& source = survey.summary.source;
  if (source.unused_instructions.empty()) return;
  survey.found.push_back(
      {"no_vector_instructions",
       fmt::format("This {} was built without {}, which the processor has, so it may be several "
                   "times slower than it could be",
                   source.traits->title, source.unused_instructions),
       std::string(source.traits->generation.to_use_vector_instructions)});
}

}  // namespace

void LookAtSetUp(Survey& survey) {
  LookAtInstructions(survey);
  LookAtOptimisation(survey);
  LookAtInitializers(survey);
}

}  // namespace opmeter::findings
