
#include "opmeter/front_ends.h"

#include "app/telemetry/errors.h"
#include "runtimes/onnxruntime/app/hook.h"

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
  hook.begin_for_binding = [](telemetry::Hook* own, std::string_view shape, Sampling allowed,
                              opmeter_run* run) {
    return BeginRun(*static_cast<OrtHook*>(own), shape, allowed, run);
  };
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

opmeter_status opmeter_front_ort_open(const OrtApiBase* runtime, OrtRunOptions* sampling,
                                      const char* why_not, const opmeter_session_options* options,
                                      opmeter_session** hook, const char** text) {
  const Result<opmeter_session*> made =
      OpenBehindBinding(runtime, As<abi::RunOptions>(sampling), OrEmpty(why_not), options);
  *hook = made.ok() ? *made : nullptr;
  *text = made.ok() ? HookOf(*hook)->text_for_binding.c_str() : "";
  return telemetry::Publish(made.status());
}

void opmeter_front_ort_collect(opmeter_session* hook) { HookOf(hook)->first_runs.Close(*hook); }
