#include "hooks/onnxruntime/hook.h"

#include <span>

#include "hooks/onnxruntime/describe.h"
#include "hooks/onnxruntime/inputs.h"
#include "recorder/lifetime.h"
#include "telemetry/errors.h"

using namespace opmeter;
using namespace opmeter::hooks;
using namespace opmeter::hooks::ort;
using telemetry::Run;
using telemetry::Sampling;

namespace {

void Destroy(telemetry::Hook* state) {
  const Allocated<OrtHook> hook(static_cast<OrtHook*>(state));
  hook->first_runs.Close(*hook->session);
  if (hook->sampling != nullptr && hook->env != nullptr)
    hook->api[abi::kReleaseRunOptions](hook->sampling);
}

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
    return own.api.Try(abi::kEnableProfiling, static_cast<abi::Options*>(handle), prefix);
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

void Create(OrtHook& hook, abi::Session* runtime_session, bool is_timed, opmeter_status failure) {
  hook.session->Create(
      is_timed, failure, [&] { DescribeSession(hook.api, runtime_session, hook.session->facts()); },
      [&] { ReportDevices(hook.api, hook.env, *hook.session); });
}

}  // namespace

namespace opmeter::hooks::ort {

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

OrtHook* HookOf(opmeter_session* session) {
  return session != nullptr && session->hook != nullptr && session->hook->destroy == Destroy
             ? static_cast<OrtHook*>(session->hook)
             : nullptr;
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

void AppendShape(const Api& api, const abi::Value* value, FixedText& text) {
  std::array<std::int64_t, 16> sizes{};
  int is_tensor = 0;
  abi::TensorInfo* info = nullptr;
  if (value == nullptr || !api.Try(abi::kIsTensor, value, &is_tensor) || is_tensor == 0 ||
      !api.Try(abi::kGetTensorTypeAndShape, value, &info))
    return;
  std::size_t rank = 0;
  api.Try(abi::kGetDimensionsCount, info, &rank);
  rank = std::min(rank, sizes.size());
  api.Try(abi::kGetDimensions, info, sizes.data(), rank);
  api[abi::kReleaseTensorInfo](info);
  text.AppendShape<std::int64_t>({sizes.data(), rank});
}

bool BeginRun(OrtHook& hook, std::string_view shape, Sampling allowed, opmeter_run* run) {
  if (hook.sampling == nullptr)
    allowed = hook.first_runs.Enter() ? Sampling::kAlready : Sampling::kNever;
  const Run& begun = hook.session->BeginRun(shape, allowed, run);
  if (!begun.sampled || hook.sampling == nullptr) return false;
  if (begun.recorded.recording != nullptr)
    recorder::this_thread.run.sampler = static_cast<SampledHook*>(&hook);
  return true;
}

const abi::RunOptions* BeginRun(OrtHook& hook, abi::Session* session,
                                const abi::RunOptions* options, std::string_view shape,
                                Sampling allowed, opmeter_run* run) {
  Create(hook, session, false, nullptr);
  atomic::Store(hook.runtime_session, session);
  if (!BeginRun(hook, shape, allowed, run)) return options;
  if (options == nullptr) return hook.sampling;
  auto* const changed = const_cast<abi::RunOptions*>(options);
  telemetry::RunIn(run).hook_data = changed;
  hook.api.Try(abi::kRunOptionsEnableProfiling, changed, kNoFile);
  return options;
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

const OrtRunOptions* opmeter_ort_run_begin(opmeter_session* hook, OrtSession* session,
                                           const OrtRunOptions* run_options,
                                           const OrtValue* const* inputs, std::size_t input_count,
                                           opmeter_run* run) {
  OrtHook* const own = HookOf(hook);
  if (own == nullptr || session == nullptr || run == nullptr) {
    opmeter_run_begin(nullptr, nullptr, run);
    return run_options;
  }
  FixedText shape;
  for (const OrtValue* input : std::span(inputs, inputs == nullptr ? 0 : input_count))
    AppendShape(own->api, As<const abi::Value>(input), shape);
  const bool may_sample = run_options == nullptr || own->may_change_options;
  return As<const OrtRunOptions>(
      BeginRun(*own, As<abi::Session>(session), As<const abi::RunOptions>(run_options),
               shape.view(), may_sample ? Sampling::kByBudget : Sampling::kRefused, run));
}

void opmeter_ort_run_end(opmeter_run* run, const OrtStatus* failure) {
  OrtHook* const own = run == nullptr ? nullptr : HookOf(telemetry::RunIn(run).session);
  if (own == nullptr) return;
  const opmeter_status error = own->api.ToStatus(As<const abi::Error>(failure));
  opmeter_run_end(run, error);
  opmeter_status_free(error);
}

OrtStatus* opmeter_ort_run(opmeter_session* hook, OrtSession* session,
                           const OrtRunOptions* run_options, const char* const* input_names,
                           const OrtValue* const* inputs, std::size_t input_count,
                           const char* const* output_names, std::size_t output_count,
                           OrtValue** outputs) {
  const OrtHook* const own = HookOf(hook);
  OPMETER_INVARIANT(own != nullptr);
  opmeter_run run;
  run_options = opmeter_ort_run_begin(hook, session, run_options, inputs, input_count, &run);
  auto* const failure = As<OrtStatus>(
      own->api[abi::kRun](As<abi::Session>(session), As<const abi::RunOptions>(run_options),
                          input_names, As<const abi::Value* const>(inputs), input_count,
                          output_names, output_count, As<abi::Value*>(outputs)));
  opmeter_ort_run_end(&run, failure);
  if (failure == nullptr && input_names != nullptr) hook->NameInputs({input_names, input_count});
  KeepInputs(own->api, telemetry::RunIn(&run).inputs, input_names,
             {As<const abi::Value* const>(inputs), input_count});
  return failure;
}
