#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/profile/profile.h"

// What an app's recording holds besides a model's operators. Times are from the recording's start.
namespace opmeter {

// The shape of the runs whose own found no room.
inline constexpr const char* kOtherShapes = "(other shapes)";

// Latencies, counted in buckets.
struct LatencyCounts {
  struct Bucket {
    Nanos end{};
    std::uint64_t count = 0;
  };

  std::map<Nanos, Bucket> buckets;  // By their starts. None is empty.
  std::uint64_t count = 0;
  MeanNanos sum{};
  Nanos least = Nanos::max();
  Nanos most{};

  void Add(const LatencyCounts& other);
  // The mean and the most are exact. A percentile is placed within its bucket.
  LatencyFigures Figures() const;
  // The mean of the runs that took at most so many times the median.
  MeanNanos MeanWithin(double times) const;
  // How far the median can be from the truth, as a share of it.
  double MedianUncertainty() const;
};

struct RecordedRuns {
  LatencyCounts timed;
  std::uint64_t sampled = 0;  // Very long sampled runs count as timed, and not here.
  std::uint64_t failed = 0;
  LatencyFigures latency;
  MeanNanos time{};  // Of them all.

  // The first run stays this one's.
  void Add(const RecordedRuns& other);
  std::uint64_t total() const { return timed.count + sampled + failed; }
};

// The runs of one input shape, or of a size class: shapes of about one size that had no rows of
// their own.
struct RecordedShape {
  std::string name;
  RecordedRuns runs;
  std::string example;  // The shape itself, or the first of a class.
  bool is_class = false;
  std::uint64_t size_class = 0;  // These two keys are the same in any process. 0 is unknown.
  std::uint64_t group = 0;       // See Recorded::groups.
  double elements = 0;           // Of a run's inputs; for a class, the mean.
  std::uint64_t samples = 0;     // The sampled runs that are in its group's operators.
  std::uint64_t overlapped = 0;  // Timed runs during which the process made another run.
  MeanNanos overlapped_time{};
  std::optional<std::uint64_t> memory_bytes;  // The most that resident memory grew in one run.
  std::optional<Phase> phase;                 // Of a decoder.

  // What makes it one row across processes.
  std::pair<std::uint64_t, std::string> identity() const {
    return {is_class ? size_class : 0, is_class ? "" : name};
  }
  void Add(const RecordedShape& other);
};

// Sums over an operator's calls in some sampled runs, as the profiler reported them. A spike is a
// call that took far longer than the others.
struct OperatorTally {
  double calls = 0;
  MeanNanos usual{};  // Its own time, without the spikes.
  MeanNanos inner{};  // In the operators that it holds.
  MeanNanos most{};   // The longest call in `usual`, or 0 if that is unknown.
  double spikes = 0;
  MeanNanos spike_time{};

  void Add(const OperatorTally& other);
  // Each process has judged only its own calls, so the longest of several may yet be a spike.
  OperatorTally WithLongestJudged() const;
};

// The sampled runs of a group of shapes, whose inputs are all within a factor of two in size.
struct SampleGroup {
  std::uint64_t samples = 0;
  MeanNanos time{};  // Of those runs.
  // The samples that came after many unsampled runs of their shape, and for each of those samples
  // the mean length of the last few such runs, summed.
  std::uint64_t paired = 0;
  MeanNanos paired_reference{};
  std::map<OpId, OperatorTally> operators;
};

// The key of the samples whose shapes are not known.
inline constexpr std::uint64_t kAnyGroup = 0;

struct RecordedEvent {
  std::string kind;  // "stage", "operator" or "run".
  std::string name;  // A run's is its shape.
  std::string model;
  std::uint16_t type = 0;
  std::uint32_t thread = 0;
  std::uint64_t metadata1 = 0;  // A run's are its session and its number in that.
  std::uint64_t metadata2 = 0;
  Nanos start{};
  Nanos duration{};  // For an open event, up to the last moment that the recording knows of.
  std::int64_t pid = 0;
};

struct RunningEvent {
  RecordedEvent event;
  std::string after;  // In a run, the last operator to finish.
};

struct RecordedStage {
  std::string name;
  std::uint16_t type = 0;
  std::uint64_t calls = 0;
  Nanos total{};
  Nanos mean{};
};

struct ErrorCount {
  std::uint64_t count = 0;
  std::string latest;  // Its message, if that is still kept.
};
using RecordedErrors = std::map<std::string, ErrorCount>;  // By type.

struct RecordedProcess {
  enum class State : std::uint8_t { kClosed, kLive, kUnclosed };

  State state{};
  int signal = 0;     // The signal that ended the process, where `opmeter record` saw that.
  std::string facts;  // JSON.
  std::string program;
  std::string host;
  std::optional<int> usable_cores;
  std::optional<double> core_quota;
  std::int64_t pid = 0;
  std::int64_t start_unix_ns = 0;
  Nanos latest{};  // The last moment that it knows of.
  std::int64_t latest_unix_ns = 0;
  std::vector<std::string> front_ends;
  std::optional<std::uint64_t> peak_bytes;
  std::map<Nanos, std::uint64_t> resident_bytes;  // The most that was seen from each moment on.

  std::uint64_t kept = 0;
  std::uint64_t overwritten = 0;
  std::uint64_t dropped = 0;
  std::uint64_t unnamed = 0;  // Events whose names found no room.

  std::vector<RunningEvent> running;  // By thread and start.
  std::vector<RecordedStage> stages;  // By falling total.
  RecordedErrors errors;              // Of no model.
  std::vector<std::string> log;       // Lines of JSON, oldest first.
  std::uint64_t log_lost = 0;
  std::uint64_t sessions = 0;  // With the sessions that are no longer listed.

  std::string bytes;  // The file, which an .opm keeps.
};

struct SlowRun {
  struct Context {
    std::uint32_t other_runs = 0;  // Of the process, that overlapped it.
    bool is_new_shape = false;
  };

  RecordedEvent run;
  std::vector<RecordedEvent> events;  // The events that ended on the run's thread during it.
  bool is_whole = false;
  std::int64_t start_unix_ns = 0;
  std::optional<std::uint64_t> memory_bytes;  // How much resident memory grew during it.
  std::optional<Context> context;
};

struct FailedRun {
  RecordedEvent run;
  std::int64_t start_unix_ns = 0;
};

struct RecordedSession {
  std::uint64_t id = 0;
  std::int64_t created_unix_ns = 0;
  std::optional<Nanos> load;
  std::uint64_t runs = 0;
  Nanos time{};
  bool closed = false;
  std::int64_t pid = 0;
  bool inherited = false;                  // It was created before the fork that made its process.
  std::optional<std::int64_t> load_bytes;  // How much resident memory grew across the load.
};

struct RecordedTokens {
  std::uint64_t all = 0;  // Of the runs that did not fail.
  std::uint64_t timed = 0;
};

struct Recorded {
  std::shared_ptr<RecordedProcess> process;  // Of several, the last to start.
  std::uint32_t model = 0;  // Its place in the file. 0 stands for a process with no model.
  std::uint64_t key = 0;    // The same in any process, for one content under the same settings.
  std::string facts;        // JSON, or empty.
  std::string hash;
  std::optional<int> threads;  // A session's threads, its caller among them.
  std::vector<std::shared_ptr<RecordedProcess>> processes;
  Nanos wall{};  // How long any process that is shown with it was known to live.

  // Of one process: the mean time of some fixed arithmetic between its runs, if there are enough.
  std::optional<MeanNanos> gauge;

  RecordedRuns runs;
  std::map<Phase, RecordedTokens> tokens;  // Of a decoder.
  std::vector<RecordedShape> shapes;       // By falling count.
  std::vector<std::string> input_names;    // In the order of a shape. Empty for the model's order.
  std::map<std::uint64_t, SampleGroup> groups;  // Empty if no profiler slowed the operators.
  bool profiler_slows_calls = false;  // It adds to each call's time, and not only to the run's.
  std::optional<Nanos> operator_run;  // The mean of the runs that the operators' times are of.
  bool operators_are_cold = false;
  std::vector<RecordedEvent> sampled;  // The sampled runs that are still in the ring.
  std::vector<FailedRun> failed;       // The failed runs that are still in the ring, in no order.
  std::vector<SlowRun> slowest;
  std::optional<SlowRun> after_slow_run;  // The latest sample that one brought about.
  std::optional<SlowRun> raised_peak;     // The run during which the peak of memory rose most.
  std::uint64_t peak_rise_bytes = 0;
  std::vector<RecordedSession> sessions;
  RecordedErrors errors;

  Nanos time_in_runs() const {
    return std::chrono::round<Nanos>(std::min<MeanNanos>(runs.time, kMaxTimestamp));
  }
  // Of the process that had the most.
  std::optional<std::uint64_t> peak_bytes() const;
  // Runs that overlap can make it more than 1.
  std::optional<double> wall_share() const {
    return wall > Nanos(0) ? std::optional(runs.time / wall) : std::nullopt;
  }
};

// Neighbouring sizes of input.
struct SizeBand {
  const RecordedShape* least = nullptr;
  const RecordedShape* most = nullptr;
  RecordedShape all;
};

// From the smallest inputs to the largest, in at most so many bands of equal width on a logarithmic
// scale. It leaves out runs of unknown shape.
std::vector<SizeBand> SizeBands(const Recorded& recorded, std::size_t most);

// The stages and errors of several processes together.
RecordedProcess SumOf(const std::vector<const RecordedProcess*>& processes);

// One profile for each recorded model, over all of its processes. Other profiles pass through.
std::vector<Profile> MergeRecordings(std::vector<Profile> profiles);

// The runs of one phase of a recorded decoder, and their operators. Nothing if it had no such run.
std::optional<Profile> PhaseOf(const Profile& recording, Phase phase);
// With each recorded decoder followed by its phases.
std::vector<Profile> WithPhases(std::vector<Profile> profiles);

}  // namespace opmeter
