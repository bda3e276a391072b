#include "runtimes/onnxruntime/app/hook.h"

#include "app/recorder/lifetime.h"
#include "app/telemetry/errors.h"
#include "runtimes/onnxruntime/app/describe.h"

using namespace opmeter;
using namespace opmeter::hooks;
using namespace opmeter::hooks::ort;
using telemetry::Run;

namespace {

void AfterSample(telemetry::Hook* state, const Run& run) {
  OrtHook& hook = *static_cast<OrtHook*>(state);
  if (run.hook_data != nullptr)
    hook.api.Try(abi::kRunOptionsDisableProfiling, static_cast<abi::RunOptions*>(run.hook_data));
  const auto end_profiling = [&] {
    char* path = nullptr;
    if (hook.env == nullptr) return atomic::Store(hook.must_end_profiling, true);
    hook.api.Try(abi::kSessionEndProfiling, atomic::Load(hook.runtime_session),
                 hook.api.allocator(), &path);
    hook.api.Take(path);
  };
  if (hook.sampling == nullptr && hook.first_runs.Leave(end_profiling) && hook.env != nullptr)
    hook.first_runs.Close(*hook.session);
}

// Gives what keeps it from sampling throughout.
TextBuffer SetUpSampling(OrtHook& hook, abi::Options* session_options,
                         const opmeter_session_options& options) {
  const Api& api = hook.api;
  if (options.budget == 0 && recorder::sinks[0] == nullptr)
    return TextBuffer("the budget is 0, so runs are only timed");
  const Status plugin = AttachPlugin(api, hook.env, session_options, options.plugin_path);
  if (plugin.ok() && api.Try(abi::kCreateRunOptions, &hook.sampling)) {
    api.Try(abi::kRunOptionsEnableProfiling, hook.sampling, kNoFile);
    return {};
  }
  const auto start = [](OrtHook& own, void* handle, const char* prefix) {
    return own.api.Try(abi::kEnableProfiling, static_cast<abi::Options*>(handle),
                       os::NativePath(prefix).c_str());
  };
  return FallBack(hook, options.budget, plugin.message(), start, session_options);
}

Result<opmeter_session*> Prepare(const OrtApiBase* runtime, abi::Env* env,
                                 abi::Options* session_options,
                                 const opmeter_session_options* given) {
  OPMETER_ASSIGN(const Api api, Api::Of(runtime));
  if (env == nullptr || session_options == nullptr)
    return BadInput("the environment or the session options are null");
  OPMETER_ASSIGN(const opmeter_session_options options, opmeter_session::Complete(given));
  OPMETER_ASSIGN(Allocated<opmeter_session> session, OpenSession(options));
  OrtHook& hook = *HookOf(session.get());
  hook.api = api;
  hook.env = env;
  hook.may_change_options = options.exclusive_run_options != 0;
  DescribeOptions(api, session_options, session->facts());
  session->facts().info.limitation =
      session->facts().Keep(SetUpSampling(hook, session_options, options).view());
  session->StartLoading();
  return session.release();
}

}  // namespace

namespace opmeter::hooks::ort {

void Destroy(telemetry::Hook* state) {
  const Allocated<OrtHook> hook(static_cast<OrtHook*>(state));
  hook->first_runs.Close(*hook->session);
  if (hook->sampling != nullptr && hook->env != nullptr)
    hook->api[abi::kReleaseRunOptions](hook->sampling);
}

void Create(OrtHook& hook, abi::Session* runtime_session, bool is_timed, opmeter_status failure) {
  hook.session->Create(
      is_timed, failure, [&] { DescribeSession(hook.api, runtime_session, hook.session->facts()); },
      [&] { ReportDevices(hook.api, hook.env, *hook.session); });
}

Result<Allocated<opmeter_session>> OpenSession(const opmeter_session_options& options) {
  OPMETER_ASSIGN(Allocated<opmeter_session> session,
                 opmeter_session::Open("onnxruntime", &options));
  OrtHook* const hook = Allocate<OrtHook>().release();
  if (hook == nullptr) return TooLarge("out of memory");
  session->hook = hook;
  hook->destroy = Destroy;
  hook->after_sample = AfterSample;
  hook->session = session.get();
  telemetry::loading_here = session->id();
  return session;
}

TextBuffer FallBack(OrtHook& hook, double budget, std::string_view why,
                    bool (*start_profiler)(OrtHook& hook, void* context, const char* prefix),
                    void* context) {
  TextBuffer limitation(why);
  if (budget == 0 || recorder::Current() == nullptr)
    return std::move(limitation.Append(", so runs are only timed"));
  const Result<TextBuffer> prefix = hook.first_runs.Start();
  if (prefix.ok() && start_profiler(hook, context, prefix->c_str()))
    return std::move(
        limitation.Append(", so only the first few runs are profiled, and the rest timed"));
  hook.first_runs.Close(*hook.session);
  return std::move(limitation.Append("; ")
                       .Append(prefix.ok() ? "this build of the runtime has no profiler"
                                           : prefix.status().message())
                       .Append(", so runs are only timed"));
}

}  // namespace opmeter::hooks::ort

opmeter_status opmeter_ort_prepare(const OrtApiBase* runtime, OrtEnv* env,
                                   OrtSessionOptions* session_options,
                                   const opmeter_session_options* options, opmeter_session** hook) {
  OPMETER_RETURN_IF_IN(0, hook == nullptr, OPMETER_BAD_INPUT, "the result is null");
  const Result<opmeter_session*> made =
      Prepare(runtime, As<abi::Env>(env), As<abi::Options>(session_options), options);
  *hook = made.ok() ? *made : nullptr;
  return telemetry::Publish(made.status());
}

void opmeter_ort_created(opmeter_session* hook, OrtSession* session, const OrtStatus* failure) {
  OrtHook* const own = HookOf(hook);
  if (own == nullptr || (session == nullptr && failure == nullptr)) return;
  const opmeter_status error = own->api.ToStatus(As<const abi::Error>(failure));
  Create(*own, As<abi::Session>(session), true, error);
  opmeter_status_free(error);
}
