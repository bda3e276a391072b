#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/clock.h"
#include "core/profile/ids.h"
#include "core/profile/machine.h"
#include "core/profile/memory.h"
#include "core/profile/step.h"
#include "core/profile/traits.h"

namespace opmeter {

// Readers refuse more, which keeps every id in 32 bits and the end of every span in 64.
inline constexpr std::size_t kMaxSpans = 200'000'000;
inline constexpr Nanos kMaxDuration = std::chrono::hours(24 * 30);
inline constexpr Nanos kMaxTimestamp = std::chrono::years(140);

struct Warning {
  std::string code;
  std::string message;
};

struct Setting {
  std::string name;
  std::string value;
};

struct InputFacts {
  std::string name;
  std::string type;
  std::vector<std::int64_t> shape;
  std::string values;  // Where they came from, such as "token ids below 30522" or a file's name.
};

// Where a profile came from. An empty string is a fact that the source does not give.
struct Source {
  std::string format;
  std::string file;
  std::string runtime_version;
  std::string model;
  std::string model_hash;
  std::string machine;
  std::string process;  // The same for files that may be of one process, such as its id.
  std::vector<Setting> settings;
  std::vector<InputFacts> inputs;
  std::map<std::string, std::int64_t> dimensions;  // The size of each named one.
  std::vector<std::string> guessed;  // The flags that stand for guessed sizes and values.
  std::vector<Setting>
      flags;             // Of a measurement: those that were given for the runtime and inputs.
  std::string workload;  // In words, where `inputs` is only one of its cases, or was recorded.
  // Of the masked settings' values, by name, so that a comparison sees a change. Never written.
  std::map<std::string, std::size_t> secret_hashes;
  std::uint32_t overridable_weights = 0;  // Weights that the model also lists as its inputs.
  int threads =
      0;  // The threads that work on an operator; 0 if unknown. The settings print this number.
  const Traits* traits = &kNoTraits;  // Of its format.
  std::optional<Step> step;
  // The processor's vector instructions that the runtime was built without, such as "AVX2".
  std::string unused_instructions;
  std::string target;        // As --on named it. Empty for the machine that opmeter ran on.
  ProcessorState processor;  // At its worst while the model was timed, and without its counts.
};

// Whether the profile belongs with the one before it, as another phase of the same model.
inline bool IsLaterPhase(const Source& source) { return source.step && source.step->place > 0; }

// Replaces the values of the runtime's options that look like secrets.
void MaskSecrets(Source& source);

// A node of the model as its author saved it.
struct SourceNode {
  std::string name;
  std::string type;
  std::string scope;                // The module path, such as "/encoder/layer.0/attention".
  std::vector<std::string> inputs;  // The names of tensors, where the model was read.
  std::vector<std::string> outputs;
  std::uint32_t flow = 0;  // Its place from 1 in the order of the graph's data flow; 0 if unknown.
  // Of a convolution or matrix product, in ONNX's layout. Empty if it has none, or that is unknown.
  std::vector<std::int64_t> weights;
  bool has_quantised_weights = false;
  std::string pattern;  // The name of a rewrite of `optimize` that would replace it, or empty.

  // Its name, after its module path where an exporter only numbered it.
  std::string Label() const {
    constexpr std::string_view kNumbered = "node_";
    if (name.starts_with(scope) || name.find('/') != std::string::npos) return name;
    return scope + "/" + name.substr(name.starts_with(kNumbered) ? kNumbered.size() : 0);
  }
};

enum class Link : std::uint8_t {
  kUnknown,
  kLinked,
  kAmbiguous,  // It is one of its source nodes, and the profile does not say which.
  kInserted,   // A layout, copy or cast operator that the runtime added.
};

// What one call of an operator has to do, whichever kernel does it.
struct Work {
  double flops = 0;  // A multiply-add is two.
  double bytes = 0;  // Of its operands, each moved once.
  Arithmetic arithmetic{};
  // A step that counts as one FLOP, or none, takes many: a function, an interpolation, a wide
  // integer.
  bool is_undercounted = false;
};

struct Operand {
  std::string type;  // Such as "float32".
  std::vector<std::int64_t> shape;
};

// What is known of an operator's calls with one set of input shapes.
struct Operands {
  ShapeId shape = kNo<ShapeId>;  // As the spans of those calls have it.
  std::vector<Operand> inputs;
  std::vector<Operand> outputs;
  std::optional<Work> work;
};

// One node of the graph that ran.
struct Operator {
  std::string name;
  std::string type;
  std::string backend;
  std::string precision;     // Such as "fp16", where the source says.
  bool queues_only = false;  // Its times are the time to queue the work, not to do it.

  OpId parent = kNo<OpId>;             // The If or Loop that holds it. It comes earlier.
  std::uint32_t branch = 0;            // Tells the subgraphs of one parent apart.
  std::optional<std::uint32_t> index;  // The runtime's number for it in its graph.

  Link link = Link::kUnknown;
  std::vector<SourceNodeId> source_nodes;  // The main one first.

  std::vector<Operands> operands;
  std::optional<Nanos> on_one_thread;  // Its median self time a run, as the profiler gave it.
};

struct Run {
  Nanos start{};
  std::optional<Nanos> duration;  // Nothing where the source has no run marks.
  TrackId track{};
  bool failed = false;
};

// One call of an operator.
struct Span {
  Nanos start{};
  Nanos duration{};
  OpId op{};
  TrackId track{};
  RunId run = kNo<RunId>;
  SpanId parent = kNo<SpanId>;
  ShapeId shape = kNo<ShapeId>;

  Nanos end() const { return start + duration; }
};

// Work on an accelerator: a kernel, a copy or a memset.
struct Kernel {
  Nanos start{};
  Nanos duration{};
  KernelNameId name{};
  OpId op{};  // The innermost operator that launched it, or else one that stands for it alone.
  TrackId track{};
  RunId run{};
  SpanId launcher = kNo<SpanId>;
};

// A thread, or an accelerator's stream.
struct Track {
  std::string name;
};

// Means per run.
struct OperatorTime {
  double calls = 0;  // 0 for an operator that did not run.
  MeanNanos self{};
  MeanNanos total{};                // With the operators that it holds.
  std::optional<MeanNanos> device;  // Where the source times the accelerator apart.
};

struct LatencyFigures {
  std::optional<Nanos> first;
  std::optional<Nanos> mean;
  std::optional<Nanos> median;
  std::optional<Nanos> p90;
  std::optional<Nanos> p99;
  std::optional<Nanos> max;
};

// All that some tools give: a table that they have already averaged.
struct Aggregates {
  std::optional<std::uint64_t> runs;
  Table<OpId, OperatorTime> times;  // One row for each operator.
  LatencyFigures latency;           // Of whole runs, as the tool timed them.
};

// One row of a TensorFlow step, as TensorFlow's own summary counts it.
struct StepStat {
  RunId run{};
  std::string name;
  std::string type;
  Nanos start{};  // From the start of the step.
  Nanos duration{};
  std::int64_t memory_bytes = 0;
};

// What a file is to the others that are read with it.
enum class Part : std::uint8_t {
  kWhole,
  kSample,     // One run out of a session; other files may hold more of them.
  kCompanion,  // Facts about the profile in another file, and no times of operators.
};

// What a model of operators that do next to nothing costs on the same runtime and machine.
struct Calibration {
  Nanos empty_run{};            // A run, less its operators.
  Nanos idle_op{};              // One such operator, with profiling off.
  Nanos idle_op_as_profiled{};  // The time that the profiler reports for it.
  Nanos first_op_extra{};  // How much more it reports for a run's first, when its code is cold.
};

// A case of a mix, which was profiled to stand for the cases of about its latency.
struct ProfiledCase {
  std::uint32_t first_run = 0;  // Its runs are next to each other in the profile.
  std::uint32_t runs = 0;
  double time_share = 0;  // These two are of the whole mix.
  double run_share = 0;
  std::vector<Nanos> reference_latencies;

  bool Has(RunId run) const { return static_cast<std::uint32_t>(run) - first_run < runs; }
};

// What opmeter timed itself, with profiling off.
struct Measurement {
  Nanos load{};
  Nanos first_run{};
  std::uint64_t warmup_runs = 0;
  std::vector<Nanos> latencies;  // After the warm-up, in order.
  Nanos cpu_per_run{};
  std::uint64_t peak_memory_bytes = 0;

  // Unprofiled runs of the session that was profiled, made between the profiled ones.
  std::vector<Nanos> reference_latencies;
  Calibration calibration;

  std::optional<Roof> roof;
  std::optional<Conditions> conditions;
  std::optional<Nanos> on_one_thread;  // The median latency, where more threads were in use.

  // Of a workload with several cases. Each has its own reference runs.
  std::vector<ProfiledCase> cases;

  std::optional<MemoryProfile> memory;  // Only if it was asked for.

  bool is_mix() const { return !cases.empty(); }
};

struct Recorded;

enum class ProfileKind : std::uint8_t {
  kTrace,        // Another tool's runs, with a span for each call.
  kAverages,     // Another tool's table. It has `aggregates`, and no runs.
  kMeasurement,  // opmeter ran the model. It has `measurement`, and the profiled runs.
  kRecording,    // An app recorded itself. It has `recorded`, and `aggregates` of the sampled runs.
};

struct Profile {
  Source source;
  Table<OpId, Operator> operators;
  Table<SourceNodeId, SourceNode> source_nodes;
  Table<ShapeId, std::string> shapes;  // Of a call's inputs, such as "1x128x384, 384x384".
  Table<TrackId, Track> tracks;
  Table<RunId, Run> runs;  // In order of time.
  // Each track's spans are in order of time, and a parent comes before its children.
  Table<SpanId, Span> spans;

  Table<KernelNameId, std::string> kernel_names;
  std::vector<Kernel> kernels;
  std::vector<StepStat> step_stats;

  // A profile has either runs, with the spans and kernels in them, or this. A measurement whose
  // operators could not be timed has this, with no row.
  std::optional<Aggregates> aggregates;

  std::optional<Measurement> measurement;
  std::shared_ptr<const Recorded> recorded;  // The rest of what an app's recording holds.
  std::vector<Warning> warnings;             // What was repaired, dropped or doubted.
  Part part = Part::kWhole;

  ProfileKind kind() const {
    using enum ProfileKind;
    return recorded ? kRecording : measurement ? kMeasurement : aggregates ? kAverages : kTrace;
  }
  bool is_recording() const { return kind() == ProfileKind::kRecording; }
  bool is_measurement() const { return kind() == ProfileKind::kMeasurement; }
};

// The rewrite that would replace the operator. Empty if there is none, or the runtime has fused it.
inline std::string_view PatternOf(const Profile& profile, const Operator& op) {
  if (op.source_nodes.empty()) return {};
  const SourceNode& main = profile.source_nodes[op.source_nodes[0]];
  return main.type == op.type ? main.pattern : std::string_view();
}

}  // namespace opmeter
