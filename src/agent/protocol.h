#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "base/clock.h"
#include "base/result.h"
#include "core/profile/machine.h"
#include "runtimes/session.h"

// What the desk says to an agent, and the agent to its workers. Each request has one reply, whose
// type it names. Numbers have fixed widths, and the byte order is marked.
namespace opmeter::agent {

// Raise it with any change to a message.
inline constexpr std::uint32_t kProtocolVersion = 2;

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

// A file or a folder that the desk has sent with StoreFile.
struct Stored {
  std::uint64_t hash = 0;  // Of all of its model's files.
  std::string name;        // A relative path.
};

// An error unless the relative path stays inside the folder that it is joined to.
Status CheckIsInside(const std::string& name);

// Replaces the model that is loaded.
struct Load {
  using Reply = Loaded;
  SessionConfig config;
  std::optional<Stored> stored;  // Without it, the config's model is opened in place.
  bool can_profile = false;
  bool saves_graph = false;
  std::uint32_t cache = 0;  // Loads with one number, other than 0, share what a backend builds.
  Site site;                // The agent fills it in.
};

struct SetInputs {
  using Reply = Done;
  std::vector<Tensor> inputs;
};

struct Timings {
  std::vector<Nanos> latencies;
  Nanos cpu_time{};  // Of all the runs.
  Nanos wall_time{};
};

// Runs at least once, and then until either limit. Several callers share the runs out among
// themselves, with no pause and no limit of time, and the latencies are in the order of their
// starts.
struct RunMany {
  using Reply = Timings;
  std::uint64_t runs = 1;
  Nanos time = Nanos::max();
  std::uint32_t callers = 1;
  Nanos lead_in{};  // One caller first makes untimed runs for this long.
};

// Like RunMany, in rounds of an untimed run, a timed run and a profiled run; a long run needs no
// untimed one. The reply has the timed runs. Only for a session that profiles single runs.
struct ProfileMany {
  using Reply = Timings;
  std::uint64_t rounds = 1;
  Nanos time = Nanos::max();
};

// For a session that profiles every run until it is told to stop.
struct EndProfiling {
  using Reply = Done;
};

// A runtime gives its profiled runs either as events or as files.
struct Profiles {
  std::vector<TracedRun> runs;
  std::optional<std::string> file;  // The bytes of the oldest file that has not been taken.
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

using WorkerRequest = std::variant<Describe, Load, SetInputs, RunMany, ProfileMany, EndProfiling,
                                   TakeProfiles, GiveOutputs, Pin, DescribeCache, Tokenise>;

// Requests that the agent carries out itself.

struct MachineFacts {
  std::string description;  // Such as "AMD EPYC, 2 cores, x86_64".
  std::int32_t cores = 0;   // The cores that the agent may use.
  bool has_int8_dot_products = false;
};

struct DescribeMachine {
  using Reply = MachineFacts;
};

// `given` is a library, a Python environment, a folder that holds either, or empty.
struct Locate {
  using Reply = RuntimeLocation;
  std::string runtime;
  std::string given;
};

// Adds bytes to the end of a file, which lasts as long as the agent.
struct StoreFile {
  using Reply = Done;
  Stored file;
  std::string bytes;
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

// An idle runtime's threads can spin for tens of milliseconds. The next request resumes the worker.
struct PauseWorker {
  using Reply = Done;
  WorkerId worker;
};

struct Counters {
  Conditions conditions;  // Its times are counted from an arbitrary start.
  std::uint64_t peak_memory_bytes = 0;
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

using Request = std::variant<DescribeMachine, Locate, StoreFile, StartWorker, AskWorker,
                             PauseWorker, ReadCounters, StopWorker, GiveRoof>;

// These two may come before a reply.

// From a worker, after a run and at most once a period, so that a timeout is of one run.
struct StillRunning {
  static constexpr Nanos kPeriod = std::chrono::milliseconds(250);
};

// From the agent: the next bytes that the worker's runtime has printed.
struct Printed {
  std::string text;
};

using Reply = std::variant<Failure, Done, RuntimeFacts, Loaded, Timings, Profiles, Outputs,
                           MachineFacts, RuntimeLocation, WorkerId, Counters, KnownRoof,
                           StillRunning, Printed, CacheFacts, Tokens>;

template <typename T>
Reply ToReply(Result<T> result) {
  if (result.ok()) return *std::move(result);
  const Status& error = result.status();
  return Failure{error.code(), error.origin(), std::string(error.message())};
}

// Messages over a pair of byte streams, which it does not own. Its calls block, and an error means
// that the other side has gone, or does not speak the protocol.
class Channel {
 public:
  Channel(int input, int output);
  ~Channel();

  // An agent's first bytes are a line with the protocol's version.
  Status Greet();
  Status ExpectGreeting();

  // For Request, WorkerRequest and Reply.
  template <typename Message>
  Status Send(const Message& message);
  template <typename Message>
  Result<Message> Receive();

  // Whether bytes have been read ahead, which waiting on the input would not show.
  bool has_unread() const;

 private:
  class Buffer;
  std::unique_ptr<Buffer> buffer_;
};

}  // namespace opmeter::agent
