#include "opmeter/front_ends.h"

#include "app/telemetry/errors.h"
#include "app/telemetry/session.h"

using namespace opmeter;
using telemetry::Sampling;

void opmeter_front_describe(opmeter_session* session, const char* key, const char* value) {
  telemetry::ModelFacts& facts = session->facts();
  const std::string_view name = key;
  if (name == "runtime_version") facts.info.runtime_version = facts.Keep(value);
  if (name == "limitation") facts.info.limitation = facts.Keep(value);
  if (name == "provider") facts.AddProvider(value);
}

void opmeter_front_name_inputs(opmeter_session* session, const char* const* names,
                               std::size_t count) {
  session->LookForDecoder({names, count});
}

opmeter_status opmeter_front_error(const char* type, int runtime_code, const char* message,
                                   const char* function) {
  return telemetry::QuotedError(runtime_code, {type, message, "", function}, 0);
}

int opmeter_front_run_begin(opmeter_session* session, const char* shape, opmeter_front_run kind,
                            opmeter_run* run) {
  telemetry::Hook* const hook = session == nullptr ? nullptr : session->hook;
  if (hook == nullptr || hook->begin_for_binding == nullptr) {
    opmeter_run_begin(session, shape, run);
    return 0;
  }
  const Sampling allowed = kind == OPMETER_FRONT_PLAIN          ? Sampling::kByBudget
                           : kind == OPMETER_FRONT_WITH_OPTIONS ? Sampling::kRefused
                                                                : Sampling::kNever;
  return hook->begin_for_binding(hook, shape, allowed, run) ? 1 : 0;
}

int opmeter_front_run_end(opmeter_run* run, opmeter_status failure) {
  const opmeter_session* const session = telemetry::RunIn(run).session;
  telemetry::Hook* const hook = session == nullptr ? nullptr : session->hook;
  opmeter_run_end(run, failure);
  opmeter_status_free(failure);
  const bool must_collect = hook != nullptr && atomic::Swap(hook->must_end_profiling, false);
  return (must_collect ? OPMETER_FRONT_COLLECT : 0) |
         (telemetry::RunIn(run).inputs.recording != nullptr ? OPMETER_FRONT_KEEP_INPUTS : 0);
}

void opmeter_front_keep_inputs(opmeter_run* run, const opmeter_front_tensor* tensors,
                               std::size_t count) {
  telemetry::KeepInputs(telemetry::RunIn(run).inputs, {tensors, count});
}
