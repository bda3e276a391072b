// Classic TFLite calls its telemetry profiler in every run, at little cost, so none is sampled.
#include <array>

#include "app/recorder/lifetime.h"
#include "app/telemetry/errors.h"
#include "app/telemetry/session.h"
#include "opmeter/tflite.h"
#include "runtimes/litert/app/names.h"

using namespace opmeter;
using namespace opmeter::hooks;
using namespace opmeter::hooks::tflite;
using recorder::Recording;

namespace {

struct Profiler {
  void* data;
  void (*event)(Profiler*, const char* name, std::uint64_t status);
  void (*operator_event)(Profiler*, const char* name, std::int64_t node, std::int64_t subgraph,
                         std::uint64_t status);
  void (*settings)(Profiler*, const char* name, const void* settings);
  std::uint32_t (*begin)(Profiler*, const char* name, std::int64_t node, std::int64_t subgraph);
  void (*end)(Profiler*, std::uint32_t handle);
  void (*duration)(Profiler*, const char* name, std::uint64_t microseconds, std::int64_t node,
                   std::int64_t subgraph);
};

// An interpreter serves one thread at a time.
struct ClassicHook : telemetry::Hook {
  // One for the run, and one for each operator that is open.
  struct Level {
    wire::Word handle;
    Recording* recording;
    std::uint32_t
        partitions;  // How many partitions a delegate has begun in the present call of a subgraph.
    // The latest operator of that call. The name is null before the first, and after a delegate's.
    const char* last_name;
    Place last_place;
  };

  opmeter_session* session = nullptr;
  std::array<Level, 32> levels{};
  std::size_t depth = 0;
  wire::Word last_end = 0;  // In ticks, of the latest operator of this invoke, or 0.
  TextBuffer failed_operator;
  bool is_unwinding = false;  // The calls around a failed operator have yet to end.

  Level& level() { return levels[std::min(depth, levels.size() - 1)]; }
};

ClassicHook& HookOf(Profiler* profiler) { return *static_cast<ClassicHook*>(profiler->data); }

void Destroy(telemetry::Hook* hook) { Free()(static_cast<ClassicHook*>(hook)); }

opmeter_status ErrorOf(int code, std::string_view message) {
  constexpr std::array kNames = {"kTfLiteOk",
                                 "kTfLiteError",
                                 "kTfLiteDelegateError",
                                 "kTfLiteApplicationError",
                                 "kTfLiteDelegateDataNotFound",
                                 "kTfLiteDelegateDataWriteError",
                                 "kTfLiteDelegateDataReadError",
                                 "kTfLiteUnresolvedOps",
                                 "kTfLiteCancelled"};
  return telemetry::RuntimeError(
      code, code > 0 && code < std::ssize(kNames) ? kNames[code] : "kTfLiteError", message);
}

// A status has its source in the upper half, and its code in the lower.
int CodeOf(std::uint64_t status) { return static_cast<int>(status & 0x7fffffff); }

// TFLite does not say which operator failed, but a call stops there, so it is the latest of the
// innermost call that failed. A call can also stop between two operators, as when the next cannot
// be prepared for a new shape, and the callbacks are then the same.
void OnEndOfSubgraph(ClassicHook& hook, bool has_failed) {
  ClassicHook::Level& level = hook.level();
  const char* const name = std::exchange(level.last_name, nullptr);
  level.partitions = 0;
  if (hook.depth == 0) hook.last_end = 0;
  if (!hook.is_unwinding && !hook.failed_operator.empty()) hook.failed_operator = {};
  if (has_failed && name != nullptr && hook.failed_operator.empty()) {
    hook.failed_operator.Append(FixedText()
                                    .Append(" in or after ")
                                    .Append(name)
                                    .Append(" at node ")
                                    .Append(level.last_place.node)
                                    .Append(" of subgraph ")
                                    .Append(level.last_place.subgraph)
                                    .view());
  }
  hook.is_unwinding = has_failed && hook.depth > 0;
}

void OnEvent(Profiler* profiler, const char* name, std::uint64_t status) {
  ClassicHook& hook = HookOf(profiler);
  if (OrEmpty(name) == "Invoke") {
    // A run's failure is reported with that run.
    OnEndOfSubgraph(hook, CodeOf(status) != 0);
  } else if (CodeOf(status) != 0) {
    opmeter_status_free(opmeter_status_report(
        hook.session->id(),
        ErrorOf(CodeOf(status), TextBuffer(OrEmpty(name)).Append(" failed").view())));
  }
}

// Null outside a run.
const recorder::RunContext* RunOf(Recording* recording) {
  return recording == nullptr ? nullptr : recorder::OpenRun(*recording);
}

std::uint32_t OnBegin(Profiler* profiler, const char* name, std::int64_t node,
                      std::int64_t subgraph) {
  ClassicHook& hook = HookOf(profiler);
  hook.level().last_name = name;
  hook.level().last_place = {node, subgraph};
  if (++hook.depth < hook.levels.size()) {
    Recording* const recording = recorder::Current();
    const recorder::RunContext* const run = RunOf(recording);
    hook.level() = {run == nullptr
                        ? 0
                        : recorder::Begin(*recording, NodeEvent(*recording, *run, OrEmpty(name),
                                                                {node, subgraph})),
                    recording};
  }
  return static_cast<std::uint32_t>(hook.depth);
}

void OnEnd(Profiler* profiler, std::uint32_t handle) {
  ClassicHook& hook = HookOf(profiler);
  for (; handle > 0 && hook.depth >= handle; --hook.depth) {
    const ClassicHook::Level& level = hook.level();
    wire::Record record{};
    if (hook.depth < hook.levels.size() && level.handle != 0 &&
        level.recording == atomic::Load(recorder::active) &&
        recorder::End(*level.recording, level.handle, 0, &record))
      hook.last_end = record.start + record.ticks;
  }
}

// XNNPACK reports a partition's operators together, once it has run them all, and gives only their
// lengths. They are laid end to end after the previous operator, within whatever holds them.
void OnDuration(Profiler* profiler, const char* name, std::uint64_t microseconds, std::int64_t node,
                std::int64_t subgraph) {
  ClassicHook& hook = HookOf(profiler);
  hook.level().last_name = nullptr;
  Recording* const recording = recorder::Current();
  const recorder::RunContext* const run = RunOf(recording);
  if (run == nullptr) return;
  const std::uint32_t partition = hook.level().partitions += node == 0 ? 1 : 0;
  const wire::Word ticks = recording->ticker.ToTicks(microseconds * 1000);
  const ClassicHook::Level& level = hook.level();
  const wire::Word holder =
      level.recording == recording && level.handle != 0 ? level.handle : run->handle;
  const wire::Word start =
      std::max(hook.last_end, atomic::Load(recording->SlotOf(holder)->record.start));
  hook.last_end = start + ticks;
  recorder::AddFinished(
      *recording, DelegatedEvent(*recording, *run, OrEmpty(name), {node, subgraph}, partition),
      start, ticks, recorder::this_thread.covered);
}

Result<opmeter_session*> Prepare(void* profiler, std::size_t size,
                                 const opmeter_session_options* options) {
  if (profiler == nullptr) return BadInput("the profiler is null");
  if (size != sizeof(Profiler))
    return Unsupported("this TFLite's telemetry profiler struct has an unsupported size");
  OPMETER_ASSIGN(Allocated<opmeter_session> session, opmeter_session::Open("tflite", options));
  ClassicHook* const hook = Allocate<ClassicHook>().release();
  if (hook == nullptr) return TooLarge("out of memory");
  session->hook = hook;
  hook->destroy = Destroy;
  hook->session = session.get();
  new (profiler) Profiler{
      .data = hook,
      .event = OnEvent,
      .operator_event = [](Profiler*, const char*, std::int64_t, std::int64_t, std::uint64_t) {},
      .settings = [](Profiler*, const char*, const void*) {},
      .begin = OnBegin,
      .end = OnEnd,
      .duration = OnDuration,
  };
  return session.release();
}

}  // namespace

opmeter_status opmeter_tflite_prepare(TfLiteTelemetryProfilerStruct* profiler,
                                      std::size_t profiler_size,
                                      const opmeter_session_options* options,
                                      opmeter_session** hook) {
  OPMETER_RETURN_IF_IN(0, hook == nullptr, OPMETER_BAD_INPUT, "the result is null");
  const Result<opmeter_session*> made = Prepare(profiler, profiler_size, options);
  *hook = made.ok() ? *made : nullptr;
  return telemetry::Publish(made.status());
}

void opmeter_tflite_run_end(opmeter_run* run, int status) {
  const opmeter_session* const session = run == nullptr ? nullptr : telemetry::RunIn(run).session;
  if (session == nullptr) return;
  const bool is_own = session->hook != nullptr && session->hook->destroy == Destroy;
  const TextBuffer where =
      is_own ? std::exchange(static_cast<ClassicHook*>(session->hook)->failed_operator, {})
             : TextBuffer();
  const opmeter_status error =
      status == 0 ? nullptr
                  : ErrorOf(status, TextBuffer("Invoke failed").Append(where.view()).view());
  opmeter_run_end(run, error);
  opmeter_status_free(error);
}
