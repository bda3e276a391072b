// The part of a session that every run goes through.
#include "app/recorder/lifetime.h"
#include "app/telemetry/errors.h"
#include "app/telemetry/providers.h"
#include "app/telemetry/session.h"
#include "base/rare.h"

using namespace opmeter;
using namespace opmeter::telemetry;
using recorder::Recording;

namespace {

OPMETER_RARE void TellOfStart(std::uint32_t session_id) {
  Emit(&opmeter_provider::evaluation_start, session_id);
}

OPMETER_RARE void TellOfEnd(std::uint32_t session_id, const Run& run, std::uint64_t nanos,
                            opmeter_status failure) {
  const ToldError told(failure);
  const opmeter_evaluation evaluation{nanos, run.number, run.sampled ? 1 : 0, told.get()};
  Emit(&opmeter_provider::evaluation_stop, session_id, &evaluation);
  opmeter_status_report(session_id, failure);
}

}  // namespace

Binding opmeter_session::Bind(Recording& recording) {
  const auto binding = std::bit_cast<Binding>(atomic::Acquire(binding_));
  return binding.generation == recording.generation ? binding : BindAnew(recording);
}

wire::Session* opmeter_session::Listing() const {
  const auto binding = std::bit_cast<Binding>(atomic::Acquire(binding_));
  Recording* const recording = atomic::Acquire(recorder::active);
  if (recording == nullptr || recording->generation != binding.generation ||
      binding.row >= recording->sessions.capacity())
    return nullptr;
  wire::Session& row = recording->sessions[binding.row];
  return atomic::Load(row.id) == id_ ? &row : nullptr;
}

void opmeter_session::NameInputs(std::span<const char* const> names) {
  Recording* const recording = atomic::Acquire(recorder::active);
  if (recording != nullptr && !names.empty() &&
      atomic::Load(recording->models[ModelIn(*recording)].inputs.size) == 0)
    StoreInputNames(*recording, names);
}

[[gnu::flatten]] Run& opmeter_session::BeginRun(std::string_view shape, Sampling sampling,
                                                opmeter_run* memory) {
  Run& run = *new (memory) Run{.session = this, .shape = wire::ClassesOf(shape)};
  if (const std::uint64_t known = atomic::Load(decoder_);
      known != 0 && std::bit_cast<DecoderPlaces>(known).is_decoder())
    SetPhase(std::bit_cast<DecoderPlaces>(known), shape, run.shape);
  if (atomic::Load(forks_) != forks && atomic::Swap(forks_, forks) != forks) {
    atomic::Store(unreported_runs_, 0);
    atomic::Store(unreported_ns_, 0);
  }
  if (HasProviders()) TellOfStart(id_);
  Recording* const recording = recorder::Current();
  const std::uint16_t model = recording == nullptr ? 0 : Bind(*recording).model;
  // Once a run has been sampled, ONNX Runtime's pool gathers statistics until the next one is.
  const bool may_sample =
      sampling == Sampling::kByBudget && (recording != nullptr || sampler_.has_sampled());
  const auto [choice, tolerance] =
      may_sample ? sampler_.Take(run.shape, &recorder::this_thread) : Sampler::Turn();
  run.choice = choice;
  run.sampled = sampling == Sampling::kAlready || choice != Sampler::kSkip ||
                (may_sample && recorder::Listeners() != 0);
  run.number = atomic::Add(runs_begun_, 1);
  if (recording != nullptr) {
    if (sampling == Sampling::kRefused) atomic::Add(recording->models[model].sums.unsampled, 1);
    run.recorded =
        recorder::BeginRun(*recording, {model, shape, run.shape, id_, run.number, run.sampled,
                                        choice == Sampler::kSampleAfterSlowRun, tolerance});
  }
  run.start = os::MonotonicNanos();
  return run;
}

[[gnu::flatten]] void opmeter_session::EndRun(Run& run, opmeter_status failure) {
  recorder::PrefetchForEnd(run.recorded);
  sampler_.Prefetch(run.shape);
  std::int64_t now = os::MonotonicNanos();
  const auto nanos = static_cast<std::uint64_t>(now - run.start);
  if (run.sampled && hook != nullptr && hook->after_sample != nullptr) {
    hook->after_sample(hook, run);
    now = os::MonotonicNanos();
  }
  run.session = nullptr;
  const bool is_lead_in = run.sampled && recorder::IsLeadIn(run.recorded);
  if (Recording* const recording = run.recorded.recording;
      recording != nullptr && recording == atomic::Load(recorder::active)) {
    const bool is_timed =
        !run.sampled || (recorder::Listeners() == 0 &&
                         sampler_.DwarfsItsCost(run.shape, static_cast<std::int64_t>(nanos),
                                                is_lead_in ? recorder::this_thread.backlog_ns : 0));
    const bool is_slowest = recorder::EndRun(
        run.recorded,
        {nanos, run.shape.elements, failure == nullptr ? nullptr : failure->type, is_timed});
    if (run.shape.phase != wire::RunPhase::kNone && failure == nullptr) {
      wire::Tokens& tokens =
          run.recorded.model->tokens[run.shape.phase == wire::RunPhase::kDecode ? 1 : 0];
      atomic::Add(tokens.all, run.shape.tokens);
      if (is_timed) atomic::Add(tokens.timed, run.shape.tokens);
    }
    if (inputs_to_keep_ > 0 && failure == nullptr) {
      run.inputs = Draw({.recording = recording,
                         .content = content_ != 0 ? content_ : key_,
                         .slowest_ns = is_slowest ? nanos : 0,
                         .model = ModelIn(*recording)},
                        inputs_to_keep_);
    }
    if (wire::Session* const row = Listing()) {
      atomic::Add(row->nanos, nanos);
      atomic::Add(row->runs, 1);
    }
  }
  recorder::Release(run.recorded);
  // Sampling that a tracer asks for is not charged to the overhead budget. Nor does a run that is
  // sampled only to clear a backlog set the price: the backlog grows with the wait for a sample, so
  // each wait would be longer than the last.
  const bool only_clears = is_lead_in || (run.sampled && run.recorded.recording == nullptr);
  if (is_lead_in) sampler_.LedIn(run.shape, &recorder::this_thread, run.choice);
  if (failure == nullptr && recorder::Listeners() == 0 && !only_clears)
    sampler_.Ran(run.shape, now - run.start, run.sampled);
  // A first run that was refused at once has shown no operator.
  if (failure != nullptr && run.sampled && (run.recorded.label.flags() & wire::kCold) != 0)
    sampler_.Restart();
  if (failure != nullptr || HasProviders()) TellOfEnd(id_, run, nanos, failure);
  atomic::Add(unreported_ns_, nanos);
  atomic::Add(unreported_runs_, 1);
  const std::int64_t last = atomic::Load(last_report_);
  if (now >= last && static_cast<std::uint64_t>(now - last) >= atomic::Load(report_period_ns) &&
      atomic::Replace(last_report_, last, now))
    ReportRuns();
}

OPMETER_RARE void opmeter_session::ReportRuns() {
  const std::uint64_t count = atomic::Swap(unreported_runs_, 0);
  if (count > 0 && atomic::Load(forks_) == forks)
    Emit(&opmeter_provider::runs, id_, count, atomic::Swap(unreported_ns_, 0));
}

void opmeter_run_begin(opmeter_session* session, const char* shape, opmeter_run* run) {
  if (run == nullptr) return;
  new (run) Run;
  if (session == nullptr) return;
  session->Create(false, nullptr);
  session->BeginRun(OrEmpty(shape), Sampling::kNever, run);
}

void opmeter_run_end(opmeter_run* run, opmeter_status failure) {
  if (run != nullptr && RunIn(run).session != nullptr)
    RunIn(run).session->EndRun(RunIn(run), failure);
}
