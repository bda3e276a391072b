#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "analysis/summary.h"

namespace opmeter {

// Runs are counted from 0, warm-up included.
struct RunRange {
  std::uint64_t begin = 0;
  std::uint64_t end = UINT64_MAX;  // The first that is left out. It may be past the last.
};

// A profile, cut to the runs that are exported, and its figures.
struct Excerpt {
  Profile profile;
  Summary summary;
  std::string label;            // No other that is exported with it has the same.
  std::uint64_t first_run = 0;  // What run 0 of `profile` was before the cut.
  std::uint64_t all_runs = 0;   // How many there were then.
};

// A range takes the place of the warm-up. An error if a profile has none of its runs.
Result<std::vector<Excerpt>> ExcerptsOf(std::vector<Profile> profiles,
                                        std::optional<std::uint64_t> warmup,
                                        std::optional<RunRange> range);

// Where an operator is in the model, in the model's own names as far as they are known.
struct Stack {
  std::vector<std::string> scopes;  // Whole paths, from the outermost: "/a", "/a/b".
  std::string name;                 // Its main source node's, or else its own.
};
Stack StackOf(const OperatorSummary& op, const Summary& summary);

// Each operator's self and device time, given whole to its main source node.
struct NodeTimes {
  std::map<std::string, Nanos> by_name;
  Nanos unplaced{};  // Of operators that are linked to no one node.
  Nanos all{};
  std::size_t maybe_unnamed = 0;  // ONNX nodes that go by the name of their first output.
};
NodeTimes NodeTimesOf(const Excerpt& excerpt);

}  // namespace opmeter
