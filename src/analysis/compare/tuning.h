#pragma once

#include <optional>
#include <string>
#include <vector>

#include "analysis/compare/comparison.h"

namespace opmeter {

// One change, raced against the best settings that were found before it.
struct Trial {
  Setting change;  // Named as its flag is, or "spinning".
  std::vector<Ratio>
      ratios;  // One for each of Tuning::phases, or just one. None if it did not run.
  bool kept = false;
  bool unsure = false;         // It was not kept, and was not shown to be no gain.
  bool trades_phases = false;  // It made one phase faster, and was not kept because of another.
  std::string problem;         // Why it did not run.
};

struct Tuning {
  Source source;  // With the settings that it began from.
  Metric metric{};
  std::size_t callers = 1;
  std::vector<Step> phases;  // Of a decoder.
  std::vector<Trial> trials;
  // Of the changes that were kept, as B, against where it began, on fresh measurements. A decoder
  // has one for each phase.
  std::vector<Comparison> confirmations;
  std::vector<Setting> winner;    // Empty unless they were confirmed as faster.
  std::string flags;              // The flags that give the winner's changes.
  std::vector<std::string> code;  // Lines of Python that give all of the winner's settings.
  std::vector<Warning> warnings;
  bool is_finished = true;  // If not, it has the trials until then, and no confirmation.
};

}  // namespace opmeter
