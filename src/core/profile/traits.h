#pragma once

#include <span>
#include <string_view>

namespace opmeter {

struct Operator;
struct Profile;

// Operator types that mean something else in this tool than in most.
struct OwnFamily {
  std::string_view types;  // For IsIn: in lower case, with only letters and digits.
  std::string_view family;
  bool only_if_capitalised = false;
};

// Types that several tools share.
inline constexpr OwnFamily kMaxAlongAnAxis{" max min ", "reduction"};
inline constexpr OwnFamily kTalksToOtherDevices{
    " allreduce allreducestart allreducedone collectivereduce collectivereducev2 ncclallreduce ",
    "other"};
inline constexpr OwnFamily kSelectsAnIndex{" select resize resizeas ", "data movement"};
inline constexpr OwnFamily kCombinesTensors{" sum mean ", "elementwise"};

// The setting that turns a runtime's optimisation down.
struct OptimisationSetting {
  std::string_view name;
  std::string_view full;
  std::string_view without_layouts;  // The value that leaves out only convolutions' blocked layout.
};

// What to try on this tool, for the findings about generating models.
struct GenerationAdvice {
  std::string_view to_quantise_output;
  std::string_view to_keep_last_logits;
  std::string_view to_share_cache;
  std::string_view to_allow_shared_cache;  // For a model that cannot write its cache in place.
  std::string_view to_fuse_attention;
  std::string_view to_use_vector_instructions;
  // Options that do two of those when they are "on", without their leading "--".
  std::string_view cache_option;
  std::string_view attention_option;
};

struct MemoryRemedy {
  std::string_view step;    // Empty if none is known.
  std::string_view option;  // That takes the step with this value, without its leading "--".
  std::string_view value;
};

// What to try on this tool, for the findings about memory.
struct MemoryAdvice {
  MemoryRemedy for_load;
  MemoryRemedy for_slack;
};

// The calls of compiled parts that any tool's profile may hold: XLA's, TensorRT's and ExecuTorch's.
bool IsCompilersCall(const Operator& op);

// What a format's reader states about the tool that wrote its profiles. Analyses and reports read
// these, and never test a format's name.
struct Traits {
  std::string_view title;
  std::span<const OwnFamily> families;

  // The operator stands for a part of the model, and no layer inside that part is timed.
  bool (*is_opaque)(const Operator& op) = IsCompilersCall;
  // The operator was put around a backend's own operators, and its own time is the dispatch.
  bool (*is_dispatch)(const Operator& op) = [](const Operator&) { return false; };
  // Each of the operator's calls is rounded down to whole microseconds.
  bool (*is_rounded_down)(const Operator& op) = [](const Operator&) { return false; };
  // Only the lengths of the operator's calls are known, so their starts were laid out.
  bool (*has_no_start)(const Profile& profile,
                       const Operator& op) = [](const Profile&, const Operator&) { return false; };

  bool runs_leave_out_the_call = false;   // A run lasts from its first operator to its last.
  bool leaves_out_dead_branches = false;  // Two runs of one graph may have different operators.
  bool has_partitions = false;   // Backends take parts of the model, and leave the rest to the CPU.
  bool can_be_measured = false;  // `opmeter run` takes the tool's models.
  bool links_by_names = false;   // --model can link a saved profile to its model.
  bool names_nodes_by_output = false;  // A node with no name is given that of its first output.
  bool has_quantiser = false;          // The advice on nodes to exclude is for this tool's.
  bool profiler_slows_calls = false;   // It adds to each call's time, and not only to the run's.
  std::string_view optimized_files;    // The extension of the models that `opmeter optimize` takes.
  std::string_view non_tensor_types;   // For IsIn: the nodes whose outputs are no tensors.
  OptimisationSetting optimisation;
  GenerationAdvice generation;
  MemoryAdvice memory;

  // Parts of messages.
  std::string_view if_links_are_ambiguous = "give their nodes different names";
  std::string_view if_nothing_is_linked;  // A remedy, which may be empty.
  std::string_view why_not_explorable;    // Empty if Model Explorer can show its profiles.
};

inline constexpr Traits kNoTraits;

}  // namespace opmeter
