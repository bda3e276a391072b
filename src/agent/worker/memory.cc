#include "agent/worker/memory.h"

#include <algorithm>

#include "agent/os/os.h"

namespace opmeter::agent {
namespace {

// The anonymous memory that the system gets back.
Result<std::uint64_t> Release(std::unique_ptr<Session> session) {
  OPMETER_ASSIGN(const os::OwnMemory before, os::ReadOwnMemory());
  session.reset();
  os::ReturnFreeHeap();
  OPMETER_ASSIGN(const os::OwnMemory after, os::ReadOwnMemory());
  return before.anonymous - std::min(after.anonymous, before.anonymous);
}

// The request's copy of the inputs is opmeter's, and counts in no figure.
std::uint64_t LessInputs(std::uint64_t bytes, const std::vector<Tensor>& inputs) {
  for (const Tensor& input : inputs) bytes -= std::min<std::uint64_t>(input.bytes.size(), bytes);
  return bytes;
}

// The memory after a few runs, with the peak of those runs.
Result<os::OwnMemory> RunAndWeigh(Session& session, std::vector<Tensor> inputs,
                                  Heartbeat& heartbeat) {
  // A runtime may plan its memory from the first run, and take that plan up in the second.
  constexpr int kRuns = 3;
  OPMETER_TRY(session.SetInputs(std::move(inputs)));
  os::ForgetPeakMemory();
  OPMETER_ASSIGN(const os::OwnMemory start, os::ReadOwnMemory());
  for (int run = 0; run < kRuns; ++run) {
    heartbeat.AfterRun();
    OPMETER_TRY(session.Run());
  }
  OPMETER_ASSIGN(os::OwnMemory used, os::ReadOwnMemory());
  // A system that cannot forget the peak tells that of the runs only if it is the higher.
  used.peak = std::max(used.resident(), used.peak > start.peak ? used.peak : 0);
  return used;
}

Result<MemoryProfile> WeighNeed(Runtime& runtime, Weigh request, Heartbeat& heartbeat) {
  os::ReturnLargeBlocksAtOnce();
  request.load.site.frees_at_once = true;
  OPMETER_ASSIGN(const std::unique_ptr<Session> session,
                 runtime.Open(request.load.config, request.load.site));
  os::ReturnFreeHeap();
  OPMETER_ASSIGN(const os::OwnMemory loaded, os::ReadOwnMemory());
  const std::uint64_t idle = LessInputs(loaded.anonymous, request.inputs);
  OPMETER_ASSIGN(const os::OwnMemory used,
                 RunAndWeigh(*session, std::move(request.inputs), heartbeat));
  const std::uint64_t most = used.peak - used.code - used.mapped_data;
  return MemoryProfile{.needed_by_runs = most - std::min(idle, most)};
}

}  // namespace

Result<MemoryProfile> WeighSession(Runtime& runtime, Weigh request, Heartbeat& heartbeat) {
  if (request.frees_at_once) return WeighNeed(runtime, std::move(request), heartbeat);
  const Load& load = request.load;
  OPMETER_ASSIGN(std::unique_ptr<Session> session, runtime.Open(load.config, load.site));
  OPMETER_ASSIGN(const os::OwnMemory loaded, os::ReadOwnMemory());
  const std::uint64_t load_peak = LessInputs(loaded.peak, request.inputs);
  OPMETER_ASSIGN(const os::OwnMemory used,
                 RunAndWeigh(*session, std::move(request.inputs), heartbeat));
  MemoryProfile memory{.load_peak = load_peak,
                       .run_peak = used.peak,
                       .code = used.code,
                       .mapped_model = used.mapped_data,
                       .arena_in_use = session->MostInArena()};
  OPMETER_ASSIGN(memory.free_heap, Release(nullptr));
  OPMETER_ASSIGN(memory.used_session, Release(std::move(session)));
  OPMETER_ASSIGN(const os::OwnMemory bare, os::ReadOwnMemory());
  memory.runtime_heap = bare.heap_in_use;

  heartbeat.AfterRun();
  OPMETER_ASSIGN(session, runtime.Open(load.config, load.site));
  os::ReturnFreeHeap();
  OPMETER_ASSIGN(memory.loaded_session, Release(std::move(session)));
  return memory;
}

}  // namespace opmeter::agent
