#pragma once

#include <cstdint>
#include <string>
#include <variant>
#include <vector>

#include "base/clock.h"
#include "base/result.h"
#include "runtimes/session.h"

// What opmeter and its worker say to each other, one reply to each request. Both come from one
// build, so the encoding has no version.
namespace opmeter::worker {

// The worker's end of the socket.
inline constexpr int kSocket = 3;

struct Done {};

// A long request sends this after a run, at most once a period, so that a timeout is of one run.
struct StillRunning {
  static constexpr Nanos kPeriod = std::chrono::milliseconds(250);
};

struct Failure {
  Code code{};
  Origin origin{};
  std::string message;
};

struct RuntimeFacts {
  std::string version;
  std::vector<std::string> backends;
};

struct Describe {
  using Reply = RuntimeFacts;
  RuntimeKind runtime{};
  std::string library;
};

struct Loaded {
  std::string runtime_version;
  std::vector<TensorSpec> inputs;
  Nanos load_time{};
  int threads_started = 0;
  bool profiles_single_runs = false;
  BackendFacts backend;
};

// Replaces the model that is loaded.
struct Load {
  using Reply = Loaded;
  SessionConfig config;
};

struct SetInputs {
  using Reply = Done;
  std::vector<Tensor> inputs;
};

struct Timings {
  std::vector<Nanos> latencies;
  Nanos cpu_time{};  // Of them all.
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

// Like RunMany, in rounds of an untimed run, a timed one and a profiled one. The reply has the
// timed ones. Only for a session that profiles single runs.
struct ProfileMany {
  using Reply = Timings;
  std::uint64_t rounds = 1;
  Nanos time = Nanos::max();
};

// Gives the caller, and each thread that the model has started, a core of its own, counting from
// this one among those that it may use. With more threads than cores it does nothing.
struct Pin {
  using Reply = Done;
  std::uint32_t first_core = 0;
};

struct Trace {
  std::vector<TracedRun> runs;
};

struct EndProfiling {
  using Reply = Trace;
};

struct Outputs {
  std::vector<Tensor> tensors;
};

// One run.
struct GiveOutputs {
  using Reply = Outputs;
};

using Request =
    std::variant<Describe, Load, SetInputs, RunMany, ProfileMany, EndProfiling, GiveOutputs, Pin>;
using Reply =
    std::variant<Failure, Done, RuntimeFacts, Loaded, Timings, Trace, Outputs, StillRunning>;

// These block. An error means that the other side has gone.
Status Send(int socket, const Request& request);
Status Send(int socket, const Reply& reply);
Result<Request> ReceiveRequest(int socket);
Result<Reply> ReceiveReply(int socket);

}  // namespace opmeter::worker
