#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "profile/profile.h"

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
  // How far the median can be from the truth, as a share of it.
  double MedianUncertainty() const;
};

struct RecordedRuns {
  LatencyCounts timed;  // Neither sampled nor failed.
  std::uint64_t sampled = 0;
  std::uint64_t failed = 0;
  LatencyFigures latency;
  MeanNanos time{};  // Of them all.

  // The first run stays this one's.
  void Add(const RecordedRuns& other);
  std::uint64_t total() const { return timed.count + sampled + failed; }
};

struct RecordedEvent {
  std::string kind;  // "stage", "operator" or "run".
  std::string name;  // A run's is its shape.
  std::string model;
  std::uint16_t type = 0;
  std::uint32_t thread = 0;
  std::uint64_t metadata1 = 0;  // A run's are its session and its number in that.
  std::uint64_t metadata2 = 0;
  Nanos start{};
  Nanos duration{};  // Of one that is open, up to the last moment that the recording knows of.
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

  std::uint64_t kept = 0;
  std::uint64_t overwritten = 0;
  std::uint64_t dropped = 0;
  std::uint64_t unnamed = 0;  // Events whose names found no room.

  std::vector<RunningEvent> running;  // By thread and start.
  std::vector<RecordedStage> stages;  // By falling total.
  RecordedErrors errors;              // Of no model.
  std::vector<std::string> log;       // Lines of JSON, oldest first.
  std::uint64_t log_lost = 0;
  std::uint64_t sessions = 0;  // With those that are no longer listed.

  std::string bytes;  // The file, which an .opm keeps.
};

struct SlowRun {
  RecordedEvent run;
  std::vector<RecordedEvent> events;  // Those that ended on its thread meanwhile.
  bool is_whole = false;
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
  bool inherited = false;  // It was created before the fork that made its process.
};

struct Recorded {
  std::shared_ptr<RecordedProcess> process;  // Of several, the last to start.
  std::uint32_t model = 0;  // Its place in the file. 0 stands for a process with no model.
  std::uint64_t key = 0;    // The same in any process, for one content under the same settings.
  std::string facts;        // JSON, or empty.
  std::string hash;
  std::optional<int> threads;  // That a session works with, its caller among them.
  std::vector<std::shared_ptr<RecordedProcess>> processes;
  Nanos wall{};  // How long any process that is shown with it was known to live.

  RecordedRuns runs;
  std::vector<std::pair<std::string, RecordedRuns>> shapes;  // By falling count.
  std::optional<Nanos> operator_run;  // The mean of the runs that the operators' times are of.
  bool operators_are_cold = false;
  std::vector<RecordedEvent> sampled;  // Those that are still kept.
  std::vector<SlowRun> slowest;
  std::optional<SlowRun> after_slow_run;  // The latest sample that one brought about.
  std::vector<RecordedSession> sessions;
  RecordedErrors errors;

  Nanos time_in_runs() const {
    return std::chrono::round<Nanos>(std::min<MeanNanos>(runs.time, kMaxTimestamp));
  }
  // Runs that overlap can make it more than 1.
  std::optional<double> wall_share() const {
    return wall > Nanos(0) ? std::optional(runs.time / wall) : std::nullopt;
  }
};

// The stages and errors of several processes together.
RecordedProcess SumOf(const std::vector<const RecordedProcess*>& processes);

// One profile for each recorded model, over all of its processes. Other profiles pass through.
std::vector<Profile> MergeRecordings(std::vector<Profile> profiles);

}  // namespace opmeter
