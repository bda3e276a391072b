// Findings about memory. They have no time at stake.

#include <fmt/format.h>

#include <algorithm>

#include "analysis/findings/survey.h"
#include "core/profile/words.h"

namespace opmeter::findings {
namespace {

// A gain of memory is worth telling from this share of the peak.
constexpr double kLargeShare = 0.15;

std::string Megabytes(std::uint64_t bytes) {
  return fmt::format("{:.{}f} MB", static_cast<double>(bytes) / 1e6, bytes < 10'000'000 ? 1 : 0);
}

bool IsLarge(std::uint64_t bytes, const MemoryProfile& memory) {
  return static_cast<double>(bytes) >= kLargeShare * static_cast<double>(memory.run_peak);
}

// No finding advises a setting that is on already.
void Advise(Survey& survey, std::string code, std::string message, const MemoryRemedy& remedy) {
  if (remedy.step.empty()) return;
  std::vector<std::string> command;
  if (!remedy.option.empty()) {
    const auto is_set = [&](const Setting& flag) {
      return flag.name == remedy.option && flag.value == remedy.value;
    };
    if (std::ranges::any_of(survey.summary.source.flags, is_set)) return;
    command = survey.Compare(
        {fmt::format("--b-{}", remedy.option), std::string(remedy.value), "--by", "memory"});
  }
  survey.found.push_back(
      {std::move(code), std::move(message), std::string(remedy.step), std::move(command)});
}

void LookAtLargestTensor(Survey& survey, const MemoryProfile& memory,
                         const Activations& activations) {
  constexpr double kDominant = 0.4;
  if (activations.live_at_peak.empty()) return;
  const LiveTensor& largest = activations.live_at_peak[0];
  const double share =
      static_cast<double>(largest.bytes) / static_cast<double>(activations.peak.bytes);
  if (share < kDominant || !IsLarge(activations.peak.bytes, memory)) return;
  Finding finding{
      "dominant_tensor",
      fmt::format("The tensor {} of shape {} takes {}, which is {} of the live activations",
                  largest.tensor, largest.shape, Megabytes(largest.bytes), Percent(share)),
      "Give the model smaller inputs, or split a large input into parts and run each."};
  const Source& source = survey.summary.source;
  const std::string_view for_logits = source.traits->generation.to_keep_last_logits;
  if (source.step && source.step->phase == Phase::kPrefill && largest.tensor == "logits" &&
      !for_logits.empty()) {
    finding.next_step = for_logits;
  }
  // A sweep can test a named size, if the tensor has only that one, and no flag gives whole shapes.
  std::map<std::string, std::int64_t> sizes = source.dimensions;
  std::erase_if(sizes, [&](const auto& one) {
    return one.second < 2 ||
           fmt::format("x{}x", largest.shape).find(fmt::format("x{}x", one.second)) ==
               std::string::npos;
  });
  const auto fixes_shapes = [](const Setting& flag) {
    return IsIn(" shape input inputs like ", flag.name);
  };
  if (sizes.size() == 1 && !source.step && std::ranges::none_of(source.flags, fixes_shapes)) {
    const auto& [name, size] = *sizes.begin();
    finding.command =
        survey.Compare({"--dim", fmt::format("{}={},{}", name, size / 2, size), "--by", "memory"});
    finding.command[1] = "run";
    const auto given = std::ranges::find(finding.command, fmt::format("{}={}", name, size));
    if (given != finding.command.end()) finding.command.erase(given - 1, given + 1);
    finding.next_step = fmt::format(
        "One of its sizes is that of {}. If it grows with that, limit the size, or split a large "
        "input into parts and run each.",
        name);
  }
  survey.found.push_back(std::move(finding));
}

}  // namespace

void LookAtMemory(Survey& survey) {
  if (!survey.summary.memory) return;
  const MemorySummary& summary = *survey.summary.memory;
  const MemoryProfile& memory = summary.profile;
  const MemoryAdvice& advice = survey.summary.source.traits->memory;
  if (memory.load_peak > memory.run_peak && IsLarge(memory.load_peak - memory.run_peak, memory)) {
    Advise(survey, "peak_at_load",
           fmt::format("Memory peaks at {} while the model loads, and runs need only {}",
                       Megabytes(memory.load_peak), Megabytes(memory.run_peak)),
           advice.for_load);
  }
  if (const MemoryPart* const slack = summary.Find("allocator_slack");
      slack != nullptr && slack->bytes > memory.needed_by_runs && IsLarge(slack->bytes, memory)) {
    Advise(
        survey, "arena_slack",
        fmt::format(
            "The allocators hold {} beyond the {} that a run needs at once{}",
            Megabytes(slack->bytes), Megabytes(memory.needed_by_runs),
            memory.load_peak + slack->bytes > memory.run_peak
                ? fmt::format(
                      ". Freeing it lowers the memory between runs, but loading still peaks at {}",
                      Megabytes(memory.load_peak))
                : ""),
        advice.for_slack);
  }
  if (!memory.activations || survey.summary.Warns("unsized_tensors")) return;
  LookAtLargestTensor(survey, memory, *memory.activations);
}

}  // namespace opmeter::findings
