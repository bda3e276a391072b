#include "measure/generation/phases.h"

#include <fmt/format.h>

#include <algorithm>
#include <random>

#include "measure/generation/text.h"

namespace opmeter {
namespace {

constexpr std::int64_t kUsualContext = 128;
constexpr std::int64_t kUsualNewTokens = 16;

Result<std::vector<Workload>> WithoutPhases(Workload common, const WorkloadRequest& request,
                                            const Setup& setup) {
  const std::string& why = setup.model.why_no_decoder;
  if (request.generation.is_given()) {
    return BadInput(
               fmt::format(
                   "--context, --new-tokens and --text are for a decoder's phases, and {}",
                   setup.model.decoder
                       ? "the other input flags ask for a single step; leave out one group of flags"
                   : why.empty() ? "the model has no KV cache; use --dim or --shape to set the "
                                   "length of its input"
                                 : why))
        .WithContext(setup.config().model);
  }
  if (request.stepping == Stepping::kIfPossible && !why.empty()) {
    common.warnings.push_back(
        {"one_step",
         fmt::format("one step of guessed sizes was measured, and not prefill and decode: {}",
                     why)});
  }
  return std::vector{std::move(common)};
}

// What all the sides allow.
struct DecoderLimits {
  std::int64_t vocabulary = INT32_MAX;
  std::int64_t longest = INT32_MAX;
  std::vector<Phase> phases = {Phase::kPrefill, Phase::kDecode};
};

DecoderLimits LimitsOf(std::span<const Setup* const> sides) {
  DecoderLimits limits;
  for (const Setup* side : sides) {
    const Decoder decoder = side->config().decoder.value_or(Decoder());
    limits.vocabulary = std::min(limits.vocabulary, decoder.vocabulary);
    if (decoder.longest_context > 0)
      limits.longest = std::min(limits.longest, decoder.longest_context);
    std::erase_if(limits.phases, [&](Phase phase) { return side->Of(phase) == nullptr; });
  }
  return limits;
}

void WarnOfGaps(std::span<const Setup* const> sides, const DecoderLimits& limits,
                std::vector<Warning>& warnings) {
  for (const Phase phase : {Phase::kPrefill, Phase::kDecode}) {
    if (std::ranges::count(limits.phases, phase) == 0 &&
        std::ranges::any_of(sides, [&](const Setup* side) { return side->Of(phase) != nullptr; }))
      warnings.push_back({"unpaired_model", fmt::format("only one side can {}", NameOf(phase))});
  }
  if (const std::int64_t length = sides[0]->config().decoder.value_or(Decoder()).encoder_length;
      length > 0) {
    warnings.push_back(
        {"encoder_left_out",
         fmt::format("the decoder attends to {} generated encoder positions; the encoder's own "
                     "time also delays the first token, so measure the encoder's file separately",
                     length)});
  }
}

// The text's tokens from `first` on, round and round, or else random ones.
std::vector<std::int32_t> IdsOfSteps(const Workload& common, std::int64_t vocabulary,
                                     std::int64_t first, std::int64_t count) {
  std::mt19937_64 random(common.cases[0].inputs.seed + first);
  std::vector<std::int32_t> ids(count);
  for (std::int32_t& id : ids) {
    id = common.text.empty() ? static_cast<std::int32_t>(random() % vocabulary)
                             : common.text[first++ % std::ssize(common.text)];
  }
  return ids;
}

Workload WorkloadOfStep(Workload workload, const Step& step, std::int64_t context,
                        std::int64_t vocabulary) {
  const bool is_prefill = step.phase == Phase::kPrefill;
  const std::int64_t past = is_prefill ? 0 : context;
  std::vector<Tensor> tensors = TensorsOfSteps(IdsOfSteps(workload, vocabulary, past, step.tokens),
                                               is_prefill ? 1 : step.tokens, past);
  InputRequest& inputs = workload.cases[0].inputs;
  inputs.step = step;
  inputs.files = {{"", workload.text.empty() ? "generated ids" : "--text", std::move(tensors[0])},
                  {"", std::to_string(past), std::move(tensors[1])}};
  workload.description = is_prefill
                             ? fmt::format("prefill of {} tokens", context)
                             : fmt::format("decode of {} tokens after {}", step.tokens, context);
  return workload;
}

}  // namespace

Result<std::vector<Workload>> SplitIntoPhases(Workload common, const WorkloadRequest& request,
                                              std::span<const Setup* const> sides) {
  const auto steps = [](const Setup* side) { return side->config().decoder.has_value(); };
  if (std::ranges::none_of(sides, steps))
    return WithoutPhases(std::move(common), request, *sides[0]);
  const DecoderLimits limits = LimitsOf(sides);
  if (limits.phases.empty()) {
    return BadInput(
        "the two models are not decoders with a phase in common; to compare one step, give its "
        "sizes with --dim");
  }
  WarnOfGaps(sides, limits, common.warnings);
  const auto& [given, new_tokens, text] = request.generation;
  const std::int64_t reply =
      new_tokens.value_or(std::clamp<std::int64_t>(limits.longest / 2, 1, kUsualNewTokens));
  std::vector<std::int64_t> contexts = given;
  if (contexts.empty())
    contexts = {std::clamp<std::int64_t>(limits.longest - reply, 1, kUsualContext)};
  if (const std::int64_t most = std::ranges::max(contexts); most + reply > limits.longest) {
    return BadInput(
        fmt::format("a context of {} and {} new tokens exceed the model's limit of {}; lower "
                    "--context or --new-tokens",
                    most, reply, limits.longest));
  }
  if (!text.empty()) {
    OPMETER_ASSIGN(
        common.text,
        TokeniseFile(text, sides, limits.vocabulary).WithContext("--text " + text.native()));
  }
  std::vector<Workload> workloads;
  for (const std::int64_t context : contexts) {
    for (const Phase phase : limits.phases) {
      const bool is_prefill = phase == Phase::kPrefill;
      const Step step{phase, context, is_prefill ? context : reply,
                      is_prefill ? static_cast<double>(context) : 1,
                      static_cast<std::uint32_t>(workloads.size())};
      workloads.push_back(WorkloadOfStep(common, step, context, limits.vocabulary));
    }
  }
  return workloads;
}

}  // namespace opmeter
