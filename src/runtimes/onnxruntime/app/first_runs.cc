#include "runtimes/onnxruntime/app/first_runs.h"

#include "app/hooks/fixed_text.h"
#include "app/recorder/events.h"
#include "app/recorder/lifetime.h"
#include "app/recorder/tallies.h"
#include "base/os_files.h"
#include "opmeter/front_ends.h"

namespace opmeter::hooks::ort {
namespace {

struct Reading {
  recorder::Recording& recording;
  std::uint16_t model;
  bool cold = true;
};

void AddCall(void* context, const opmeter_front_call* call) {
  auto& [recording, model, cold] = *static_cast<Reading*>(context);
  // The profile does not say which shape a run had.
  const std::uint32_t group = recorder::OverflowRow(recording, wire::Kind::kGroup, model);
  const wire::Word ticks = recording.ticker.ToTicks(call->total_ns);
  const wire::Word self_ticks = recording.ticker.ToTicks(call->self_ns);
  if (call->name == nullptr) {
    if (!cold) recorder::AddToTotals(recording.rows[group].totals[0], ticks, 0);
    recorder::AddDetail(recording.models[model], std::exchange(cold, false), call->total_ns);
    return;
  }
  const std::uint32_t row =
      RowOf(recording, model,
            {call->name, call->type, call->backend, OPMETER_EVENT_OPERATOR, call->index});
  recorder::AddToTotals(recording.rows[row].totals[cold ? 1 : 0], ticks, self_ticks);
  if (!cold) recorder::AddToTally(recording, row, group, ticks, self_ticks);
}

void ReadAndRemove(void* session, const char* path) {
  if (recorder::Recording* const recording = session == nullptr ? nullptr : recorder::Current()) {
    Reading reading{*recording, static_cast<opmeter_session*>(session)->ModelIn(*recording)};
    opmeter_front_ort_read(path, AddCall, &reading);
  }
  os::Remove(path);
}

}  // namespace

Result<TextBuffer> FirstRuns::Start() {
  OPMETER_ASSIGN(folder_, os::MakeTemporaryFolder());
  process_ = os::ProcessId();
  is_on_ = true;
  return std::move(TextBuffer(folder_.view()).Append("/first"));
}

bool FirstRuns::Enter() {
  if (!atomic::Acquire(is_on_)) return false;
  const Holding holding(lock_);
  running_ += is_on_ ? 1 : 0;
  return is_on_;
}

void FirstRuns::Close(opmeter_session& session) {
  atomic::Release(is_on_, false);
  // Forked children all write to the file that their parent opened, so it is no one's.
  if (folder_.empty() || process_ != os::ProcessId()) return;
  os::ForEachIn(folder_.c_str(), finished_ > 0 ? &session : nullptr, ReadAndRemove);
  os::Remove(std::exchange(folder_, {}).c_str());
}

}  // namespace opmeter::hooks::ort
