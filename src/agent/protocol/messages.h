#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "base/clock.h"
#include "base/hash.h"
#include "base/result.h"
#include "core/profile/machine.h"
#include "runtimes/session.h"

// What the desk says to an agent, and the agent to its workers. Each request has one reply, whose
// type it names.
namespace opmeter::agent {

// Raise it with any change to a message.
inline constexpr std::uint32_t kProtocolVersion = 6;

// An agent starts by printing the first of these and the version as a line. It then passes over all
// lines up to the second, since the desk cannot know beforehand whether it has reached a shell.
inline constexpr std::string_view kAgentGreeting = "opmeter-agent ";
inline constexpr std::string_view kDeskGreeting = "opmeter-desk";

inline constexpr std::uint64_t kMaxRuns = 10'000'000;

struct Done {};

struct Failure {
  Code code{};
  Origin origin{};
  std::string message;
  bool ended_worker = false;
};

// Requests that a worker carries out.

struct RuntimeFacts {
  std::string version;
  std::vector<std::string> backends;
};

struct Describe {
  using Reply = RuntimeFacts;
  std::string runtime;
  std::string library;
};

struct Loaded {
  std::string runtime_version;
  std::vector<TensorSpec> inputs;
  Nanos load_time{};
  std::int32_t threads_started = 0;
  std::int32_t threads = 0;  // The threads that work on an operator; 0 if unknown.
  bool profiles_single_runs = false;
  BackendFacts backend;
  std::string executed_graph;  // The bytes of a model, if they were asked for.
};

// A file or a folder of a model that the desk has sent.
struct Stored {
  std::uint64_t hash = 0;  // Of all of the model's files.
  std::string name;        // A relative path.
};

// Replaces the model that is loaded.
struct Load {
  using Reply = Loaded;
  SessionConfig config;
  std::optional<Stored> stored;  // Without it, the config's model is opened in place.
  bool can_profile = false;
  bool saves_graph = false;
  bool has_many_callers = false;  // A RunMany will have more than one.
  bool is_weighed = false;        // A Weigh will follow.
  bool frees_at_once = false;     // The allocators are told to keep no free memory.
  std::uint32_t cache = 0;  // Loads with one number, other than 0, share what a backend builds.
  Site site;                // The agent fills it in.
};

struct Timings {
  std::vector<Nanos> latencies;
  Nanos cpu_time{};  // Of all the runs.
  Nanos wall_time{};

  void Add(const Timings& more) {
    latencies.insert(latencies.end(), more.latencies.begin(), more.latencies.end());
    cpu_time += more.cpu_time;
    wall_time += more.wall_time;
  }
};

// Gives the session its inputs, and times so many runs on them with no pause in between.
struct SetInputs {
  using Reply = Timings;
  // A worker that has waited for a request takes tens of microseconds more for its next run. After
  // a run shorter than this, it therefore first makes an untimed one. That run is on the old
  // inputs, so that the cost of changing to new shapes or values is still timed.
  static constexpr Nanos kLongestWithLeadIn = std::chrono::milliseconds(5);
  std::vector<Tensor> inputs;
  std::uint64_t runs = 0;
};

// Makes the fewest runs, and then runs until either limit. Several callers share the runs out among
// themselves, with no pause and no limit of time, and the latencies are in the order of their
// starts.
struct RunMany {
  using Reply = Timings;
  std::uint64_t runs = 1;
  Nanos time = Nanos::max();
  std::uint32_t callers = 1;
  Nanos lead_in{};  // One caller first makes untimed runs for this long.
  std::uint64_t fewest = 1;
};

// Like RunMany, in rounds of an untimed run, a timed run and a profiled run; a long run needs no
// untimed one. The reply has the timed runs. Only for a session that profiles single runs.
struct ProfileMany {
  using Reply = Timings;
  std::uint64_t runs = 1;
  Nanos time = Nanos::max();
  std::uint64_t fewest = 1;
};

// For a session that profiles every run until it is told to stop.
struct EndProfiling {
  using Reply = Done;
};

// A runtime gives its profiled runs either as events or as files.
struct Profiles {
  std::vector<TracedRun> runs;
  std::vector<std::string> files;  // The bytes of the oldest files that have not been taken.
};

// Ask again until there is no file.
struct TakeProfiles {
  using Reply = Profiles;
};

struct Outputs {
  std::vector<Tensor> tensors;
};

// One run.
struct GiveOutputs {
  using Reply = Outputs;
};

// Gives the caller, and each thread that the model has started, a core of its own, counting from
// this one among the cores that the worker may use. With more threads than cores it does nothing.
struct Pin {
  using Reply = Done;
  std::uint32_t first_core = 0;
};

struct DescribeCache {
  using Reply = CacheFacts;
};

struct Tokens {
  std::vector<std::int32_t> ids;
};

struct Tokenise {
  using Reply = Tokens;
  std::string text;
};

// For a worker whose only Load `is_weighed`, and that has taken inputs. It runs the model a few
// times, and has no model afterwards. The reply has only what that kind of process measures.
struct Weigh {
  using Reply = MemoryProfile;
};

struct Flow {
  std::vector<FlowStep> steps;
};

// One run.
struct TraceFlow {
  using Reply = Flow;
};

using WorkerRequest =
    std::variant<Describe, Load, SetInputs, RunMany, ProfileMany, EndProfiling, TakeProfiles,
                 GiveOutputs, Pin, DescribeCache, Tokenise, Weigh, TraceFlow>;

// Requests that the agent carries out itself.

struct MachineFacts {
  std::string description;  // Such as "AMD EPYC, 2 cores, x86_64".
  std::int32_t cores = 0;   // The cores that the agent may use.
  bool has_int8_dot_products = false;
  std::uint64_t available_memory = 0;
  ProcessorState processor;
  Nanos cpu_time_step{};  // The system counts a process's CPU time in steps of this length.
};

// The first request.
struct Hello {
  using Reply = MachineFacts;
  // Only for an agent that the user has named. That agent keeps models for later commands, and it
  // ends when it has heard nothing for this long.
  std::optional<Nanos> patience;
};

// `given` is a library, a Python environment, a folder that holds either, or empty.
struct Locate {
  using Reply = RuntimeLocation;
  std::string runtime;
  std::string given;
};

struct Found {
  bool is_there = false;
};

// Unless the agent has the model, its files are to follow in StoreFile, in the order of their
// names.
struct FindModel {
  using Reply = Found;
  std::uint64_t hash = 0;
  std::map<std::string, std::uint64_t> sizes;  // Of its files, by relative path.
  std::vector<std::uint64_t> in_use;           // The other models that the desk may still load.
};

// The hash of a model takes in each file with this, in the order of their names, starting from 0.
inline std::uint64_t HashWithFile(std::uint64_t hash, std::string_view name,
                                  std::string_view bytes) {
  return Hash(bytes, Hash(name, hash));
}

// Adds bytes to a file of the model that was last not found. The last bytes complete the model.
struct StoreFile {
  using Reply = Done;
  std::string name;
  std::string bytes;
};

// The agent holds inputs in its memory, and never writes them to a file.
struct HoldInputs {
  using Reply = Done;
  std::uint64_t hash = 0;
  std::vector<Tensor> tensors;
};

struct DropAllInputs {
  using Reply = Done;
};

struct WorkerId {
  std::uint32_t number = 0;
};

struct StartWorker {
  using Reply = WorkerId;
  Nanos timeout{};                           // For one load, or one run.
  std::vector<std::string> library_folders;  // Where a backend's own dependencies may be.
};

// The reply is the worker's.
struct AskWorker {
  WorkerId worker;
  WorkerRequest request;
};

// Gives the worker inputs that the agent holds.
struct UseInputs {
  using Reply = Done;
  WorkerId worker;
  std::uint64_t hash = 0;
};

// One run on each of these held inputs.
struct RunEach {
  using Reply = Timings;
  WorkerId worker;
  std::vector<std::uint64_t> inputs;
};

// What is left empty is decided from the timings. With both limits, the first one reached holds.
struct Budget {
  std::optional<std::uint64_t> warmup;  // Runs left out, the first one among them.
  std::optional<std::uint64_t> runs;
  std::optional<Nanos> time;
};

// Warms up a worker that has made its first run, and times it. The runs come in Batch messages.
struct MeasureLatency {
  using Reply = Done;
  WorkerId worker;
  Budget budget;
  Nanos first_run{};
  std::vector<std::uint64_t> cycle;  // Held inputs to go round, or none for the worker's own.
};

// An idle runtime's threads can spin for tens of milliseconds. The next request resumes the worker.
struct PauseWorker {
  using Reply = Done;
  WorkerId worker;
};

struct Counters {
  Conditions conditions;  // Its times are counted from an arbitrary start.
  std::uint64_t peak_memory_bytes = 0;
  ProcessorState processor;
};

struct ReadCounters {
  using Reply = Counters;
  WorkerId worker;
};

struct StopWorker {
  using Reply = Done;
  WorkerId worker;
};

struct KnownRoof {
  std::optional<Roof> roof;
  bool was_disturbed = false;
  bool is_recent = false;  // Measuring again so soon would give the same.
  bool is_due = true;      // It should be measured again.
};

// The agent keeps the roofs that it measures, for later agents on its machine.
struct GiveRoof {
  using Reply = KnownRoof;
  std::int32_t threads = 1;
  bool measures = false;  // Measuring takes about a second.
};

using Request = std::variant<Hello, Locate, FindModel, StoreFile, HoldInputs, DropAllInputs,
                             StartWorker, AskWorker, UseInputs, RunEach, MeasureLatency,
                             PauseWorker, ReadCounters, StopWorker, GiveRoof>;

// The desk's only message. The agent carries the requests out with no wait for the desk between
// them, so the link's delay is in no figure. It stops after a reply that is a Failure.
using Requests = std::vector<Request>;

// These three may come before a reply.

// From a worker, after a run and at most once a period, so that a timeout is of one run.
struct StillRunning {
  static constexpr Nanos kPeriod = std::chrono::milliseconds(250);
};

// From the agent: the next bytes that the worker's runtime has printed.
struct Printed {
  std::string text;
};

// From the agent: the next runs of MeasureLatency.
struct Batch {
  Timings timings;
  bool is_warm_up = false;
  double done = 0;  // Of the warm-up or of the timing, from 0 to 1.
  std::uint64_t peak_memory_bytes = 0;
};

using Reply =
    std::variant<Failure, Done, RuntimeFacts, Loaded, Timings, Profiles, Outputs, MachineFacts,
                 RuntimeLocation, WorkerId, Counters, KnownRoof, StillRunning, Printed, CacheFacts,
                 Tokens, Found, Batch, MemoryProfile, Flow>;

inline Reply ToReply(const Status& status) {
  if (status.ok()) return Done();
  return Failure{status.code(), status.origin(), std::string(status.message())};
}

template <typename T>
Reply ToReply(Result<T> result) {
  return result.ok() ? Reply(*std::move(result)) : ToReply(result.status());
}

// Whether the relative path stays inside the folder that it is joined to.
Status CheckIsInside(const std::string& name);

}  // namespace opmeter::agent
