#include "opmeter/front_ends.h"

#include "hooks/onnxruntime/hook.h"
#include "telemetry/errors.h"

using namespace opmeter;
using namespace opmeter::hooks::ort;
using telemetry::Sampling;

namespace {

Result<opmeter_session*> OpenBehindBinding(const OrtApiBase* runtime, abi::RunOptions* sampling,
                                           std::string_view why_not,
                                           const opmeter_session_options* given) {
  OPMETER_ASSIGN(const opmeter_session_options options, opmeter_session::Complete(given));
  OPMETER_ASSIGN(Allocated<opmeter_session> session, OpenSession(options));
  OrtHook& hook = *HookOf(session.get());
  if (runtime == nullptr) {
    const auto start = [](OrtHook& own, void* /*context*/, const char* prefix) {
      return !own.text_for_binding.Append(prefix).empty();
    };
    session->facts().info.limitation =
        session->facts().Keep(FallBack(hook, options.budget, why_not, start, nullptr).view());
  } else {
    OPMETER_ASSIGN(hook.api, Api::Of(runtime));
    OPMETER_CHECK(hook.api.IsAtLeast(abi::kRunProfilingVersion) && sampling != nullptr);
    hook.api.Try(abi::kRunOptionsEnableProfiling, hook.sampling = sampling, kNoFile);
    hook.text_for_binding = AddressOfProvider();
  }
  session->StartLoading();
  return session.release();
}

}  // namespace

void opmeter_front_describe(opmeter_session* session, const char* key, const char* value) {
  telemetry::ModelFacts& facts = session->facts();
  const std::string_view name = key;
  if (name == "runtime_version") facts.info.runtime_version = facts.Keep(value);
  if (name == "limitation") facts.info.limitation = facts.Keep(value);
  if (name == "provider") facts.AddProvider(value);
}

opmeter_status opmeter_front_error(const char* type, int runtime_code, const char* message,
                                   const char* function) {
  return telemetry::QuotedError(runtime_code, {type, message, "", function}, 0);
}

opmeter_status opmeter_front_ort_open(const OrtApiBase* runtime, OrtRunOptions* sampling,
                                      const char* why_not, const opmeter_session_options* options,
                                      opmeter_session** hook, const char** text) {
  const Result<opmeter_session*> made =
      OpenBehindBinding(runtime, As<abi::RunOptions>(sampling), OrEmpty(why_not), options);
  *hook = made.ok() ? *made : nullptr;
  *text = made.ok() ? HookOf(*hook)->text_for_binding.c_str() : "";
  return telemetry::Publish(made.status());
}

int opmeter_front_run_begin(opmeter_session* session, const char* shape, opmeter_front_run kind,
                            opmeter_run* run) {
  OrtHook* const hook = HookOf(session);
  if (hook == nullptr) {
    opmeter_run_begin(session, shape, run);
    return 0;
  }
  const Sampling allowed = kind == OPMETER_FRONT_PLAIN          ? Sampling::kByBudget
                           : kind == OPMETER_FRONT_WITH_OPTIONS ? Sampling::kRefused
                                                                : Sampling::kNever;
  return BeginRun(*hook, shape, allowed, run) ? 1 : 0;
}

int opmeter_front_run_end(opmeter_run* run, opmeter_status failure) {
  OrtHook* const hook = HookOf(telemetry::RunIn(run).session);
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

void opmeter_front_ort_collect(opmeter_session* hook) { HookOf(hook)->first_runs.Close(*hook); }
