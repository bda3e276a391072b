#include "agent/worker/memory.h"

#include <algorithm>

namespace opmeter::agent {
namespace {

// The memory once the C library has given back all that is free.
Result<os::OwnMemory> TrimAndWeigh() {
  os::ReturnFreeHeap();
  return os::ReadOwnMemory();
}

// The memory after a few runs, with the peak of those runs.
Result<os::OwnMemory> RunAndWeigh(Session& session, Heartbeat& heartbeat) {
  // A runtime may plan its memory from the first run, and take that plan up in the second.
  constexpr int kRuns = 3;
  OPMETER_ASSIGN(const os::OwnMemory start, os::ReadOwnMemory());
  for (int run = 0; run < kRuns; ++run) {
    heartbeat.AfterRun();
    OPMETER_TRY(session.Run());
  }
  OPMETER_ASSIGN(os::OwnMemory used, os::ReadOwnMemory());
  // Taking inputs starts the peak anew. A system that cannot do that tells the peak of the runs
  // only if it is the higher.
  used.peak = std::max(used.resident(), used.peak > start.peak ? used.peak : 0);
  return used;
}

}  // namespace

Result<os::OwnMemory> WeighAfterLoad(const Load& load) {
  return load.frees_at_once ? TrimAndWeigh() : os::ReadOwnMemory();
}

Result<MemoryProfile> WeighRuns(Runtime& runtime, const Load& load, const os::OwnMemory& loaded,
                                std::unique_ptr<Session> session, Heartbeat& heartbeat) {
  OPMETER_ASSIGN(const os::OwnMemory used, RunAndWeigh(*session, heartbeat));
  const std::optional<std::uint64_t> arena_in_use = session->MostInArena();
  session.reset();
  OPMETER_ASSIGN(const os::OwnMemory bare, TrimAndWeigh());
  if (load.frees_at_once) {
    // A session may drop some of what it loaded when it first runs.
    const std::uint64_t idle = std::min(loaded.anonymous, used.anonymous);
    return MemoryProfile{.needed_by_runs = Beyond(used.peak, used.code + used.mapped_data + idle),
                         .weight_copies = Beyond(idle, bare.anonymous)};
  }
  // What a session holds without having run is not held for runs.
  heartbeat.AfterRun();
  OPMETER_ASSIGN(session, runtime.Open(load.config, load.site));
  OPMETER_ASSIGN(const os::OwnMemory idle, TrimAndWeigh());
  return MemoryProfile{.load_peak = loaded.peak,
                       .run_peak = used.peak,
                       .code = used.code,
                       .mapped_model = used.mapped_data,
                       .held_for_runs = Beyond(used.anonymous, idle.anonymous),
                       .runtime_heap = bare.heap_in_use,
                       .arena_in_use = arena_in_use};
}

}  // namespace opmeter::agent
