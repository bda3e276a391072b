#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "profile/profile.h"

// What an app's recording holds besides a model's operators. Times are from the recording's start.
namespace opmeter {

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

struct LoggedError {
  std::uint64_t session = 0;
  std::string type;
  std::string message;
};

struct RecordedProcess {
  enum class State : std::uint8_t { kClosed, kLive, kUnclosed };

  State state{};
  std::string facts;  // JSON.
  std::string program;
  std::int64_t pid = 0;
  std::int64_t start_unix_ns = 0;
  Nanos latest{};  // The last moment that it knows of.
  std::int64_t latest_unix_ns = 0;
  std::vector<std::string> front_ends;

  std::uint64_t kept = 0;
  std::uint64_t overwritten = 0;
  std::uint64_t dropped = 0;
  std::uint64_t unnamed = 0;  // Events whose names found no room.

  std::vector<RunningEvent> running;            // By thread and start.
  std::vector<RecordedStage> stages;            // By falling total.
  std::map<std::string, std::uint64_t> errors;  // By type, of no model.
  std::vector<std::string> log;                 // Lines of JSON, oldest first.
  std::vector<LoggedError> logged_errors;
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
};

struct Recorded {
  std::shared_ptr<RecordedProcess> process;
  std::uint32_t model = 0;  // Its place in the file. 0 stands for a process with no model.
  std::string facts;        // JSON, or empty.
  std::string hash;

  RecordedRuns runs;
  std::vector<std::pair<std::string, RecordedRuns>> shapes;  // By falling count.
  std::optional<Nanos> operator_run;   // The mean of the runs that the operators' times are of.
  std::vector<RecordedEvent> sampled;  // Those that are still kept.
  std::vector<SlowRun> slowest;
  std::optional<SlowRun> after_slow_run;  // The latest sample that one brought about.
  std::vector<RecordedSession> sessions;
  std::map<std::string, std::uint64_t> errors;
};

}  // namespace opmeter
