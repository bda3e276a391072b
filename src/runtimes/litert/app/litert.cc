#include "opmeter/litert.h"

#include <cstdlib>
#include <cstring>

#include "app/hooks/fixed_text.h"
#include "app/recorder/events.h"
#include "app/recorder/lifetime.h"
#include "app/telemetry/errors.h"
#include "app/telemetry/session.h"
#include "runtimes/litert/app/samples.h"

using namespace opmeter;
using namespace opmeter::hooks;
using telemetry::Sampling;

namespace {

namespace lite = opmeter::litert::abi;

constexpr Function<lite::Error(lite::Options*, int*)> kGetAccelerators{
    "LiteRtGetOptionsHardwareAccelerators"};
constexpr Function<lite::Error(lite::Buffer*, lite::TensorType*)> kGetBufferType{
    "LiteRtGetTensorBufferTensorType"};

template <typename Type>
Type* TypeOf(Function<Type> /*function*/) {
  return nullptr;
}

struct LiteRtHook : telemetry::Hook {
  decltype(TypeOf(lite::kRunCompiledModel)) run;
  decltype(TypeOf(kGetBufferType)) get_buffer_type;
  decltype(TypeOf(lite::kCompiledModelGetProfiler)) get_profiler;
  decltype(TypeOf(lite::kStartProfiler)) start_profiler;
  decltype(TypeOf(lite::kStopProfiler)) stop_profiler;
  decltype(TypeOf(lite::kGetNumProfilerEvents)) count_events;
  decltype(TypeOf(lite::kGetProfilerEvents)) get_events;

  opmeter_session* session;
  bool can_sample;
};

// The caller's, for the length of a run.
struct Sample {
  lite::Profiler* profiler;
  wire::Word start;
};

template <typename Type>
Result<Type*> Find(const opmeter_litert_function* api, Function<Type> function) {
  for (; api != nullptr && api->name != nullptr; ++api) {
    if (api->address != nullptr && std::strcmp(api->name, function.name) == 0)
      return reinterpret_cast<Type*>(api->address);
  }
  return BadInput("missing from the functions given; use OPMETER_LITERT_API")
      .WithContext(function.name);
}

void Destroy(telemetry::Hook* hook) { Free()(static_cast<LiteRtHook*>(hook)); }

LiteRtHook* HookOf(opmeter_session* session) {
  return session != nullptr && session->hook != nullptr && session->hook->destroy == Destroy
             ? static_cast<LiteRtHook*>(session->hook)
             : nullptr;
}

void AfterSample(telemetry::Hook* state, const telemetry::Run& run) {
  const LiteRtHook& hook = *static_cast<LiteRtHook*>(state);
  const Sample& sample = *static_cast<Sample*>(run.hook_data);
  hook.stop_profiler(sample.profiler);
  recorder::Recording* const recording = run.recorded.recording;
  const recorder::RunContext* const context =
      recording == nullptr || recording != atomic::Load(recorder::active)
          ? nullptr
          : recorder::OpenRun(*recording);
  int count = 0;
  if (context == nullptr || hook.count_events(sample.profiler, &count) != 0 || count <= 0) return;
  const Allocated<lite::Event> events(
      static_cast<lite::Event*>(std::calloc(count, sizeof(lite::Event))));
  if (events != nullptr && hook.get_events(sample.profiler, count, events.get()) == 0)
    tflite::RecordSample(*recording, *context, sample.start,
                         {events.get(), static_cast<std::size_t>(count)});
}

opmeter_status ErrorOf(lite::Error code, const char* function) {
  constexpr std::array kNames = {"Ok",
                                 "ErrorInvalidArgument",
                                 "ErrorMemoryAllocationFailure",
                                 "ErrorRuntimeFailure",
                                 "ErrorMissingInputTensor",
                                 "ErrorUnsupported",
                                 "ErrorNotFound",
                                 "ErrorTimeoutExpired"};
  if (code == 0) return nullptr;
  TextBuffer type("kLiteRtStatus");
  if (code > 0 && code < std::ssize(kNames)) {
    type.Append(kNames[code]);
  } else {
    type.Print("%d", code);
  }
  return telemetry::RuntimeError(
      code, type.view(), TextBuffer(function).Append(" failed; LiteRT logs the cause").view());
}

// Gives what keeps it from sampling, or nothing.
Result<const char*> EnableProfiler(const opmeter_litert_function* api, lite::Options* options,
                                   int accelerators, double budget) {
  OPMETER_ASSIGN(const auto create, Find(api, lite::kCreateOpaqueOptions));
  OPMETER_ASSIGN(const auto add, Find(api, lite::kAddOpaqueOptions));
  if (budget == 0 && recorder::sinks[0] == nullptr)
    return "the budget is 0, so runs are only timed";
  if ((accelerators & lite::kGpu) != 0)
    return "LiteRT's profiler slows every run on a GPU, even when it is stopped, so runs are only "
           "timed";
  lite::OpaqueOptions* opaque = nullptr;
  if (create("runtime_options_string", strdup("enable_profiling = true\n"), std::free, &opaque) !=
          0 ||
      add(options, opaque) != 0)
    return "LiteRT refused to enable its profiler, so runs are only timed";
  return "";
}

Result<opmeter_session*> Prepare(const opmeter_litert_function* api, lite::Options* litert_options,
                                 const opmeter_session_options* given) {
  if (litert_options == nullptr) return BadInput("the LiteRT options are null");
  LiteRtHook state{{Destroy, AfterSample}};
  OPMETER_ASSIGN(state.run, Find(api, lite::kRunCompiledModel));
  OPMETER_ASSIGN(state.get_buffer_type, Find(api, kGetBufferType));
  OPMETER_ASSIGN(state.get_profiler, Find(api, lite::kCompiledModelGetProfiler));
  OPMETER_ASSIGN(state.start_profiler, Find(api, lite::kStartProfiler));
  OPMETER_ASSIGN(state.stop_profiler, Find(api, lite::kStopProfiler));
  OPMETER_ASSIGN(state.count_events, Find(api, lite::kGetNumProfilerEvents));
  OPMETER_ASSIGN(state.get_events, Find(api, lite::kGetProfilerEvents));
  OPMETER_ASSIGN(const auto get_accelerators, Find(api, kGetAccelerators));
  OPMETER_ASSIGN(const opmeter_session_options options, opmeter_session::Complete(given));
  int accelerators = 0;
  get_accelerators(litert_options, &accelerators);
  OPMETER_ASSIGN(const char* const limitation,
                 EnableProfiler(api, litert_options, accelerators, options.budget));
  OPMETER_ASSIGN(Allocated<opmeter_session> session, opmeter_session::Open("tflite", &options));
  state.session = session.get();
  state.can_sample = *limitation == '\0';
  session->hook = Allocate<LiteRtHook>(state).release();
  if (session->hook == nullptr) return TooLarge("out of memory");
  session->facts().info.limitation = limitation;
  for (const auto& [bit, name] : {std::pair(lite::kCpu, "CPU"), {lite::kGpu, "GPU"}, {4, "NPU"}}) {
    if ((accelerators & bit) != 0) session->facts().AddProvider(name);
  }
  return session.release();
}

void Create(opmeter_session& session, bool is_timed, opmeter_status failure) {
  session.Create(
      is_timed, failure, [] {},
      [&] {
        const opmeter_model_info& model = session.facts().info;
        for (const char* type : std::span(model.providers, model.provider_count))
          session.ReportDevice({type, type,
                                OrEmpty(type) == "CPU" ? os::ReadMachine().processor.c_str() : "",
                                "", 0, 0});
      });
}

}  // namespace

opmeter_status opmeter_litert_prepare(const opmeter_litert_function* api, void* litert_options,
                                      const opmeter_session_options* options,
                                      opmeter_session** hook) {
  OPMETER_RETURN_IF_IN(0, hook == nullptr, OPMETER_BAD_INPUT, "the result is null");
  const Result<opmeter_session*> made =
      Prepare(api, static_cast<lite::Options*>(litert_options), options);
  *hook = made.ok() ? *made : nullptr;
  return telemetry::Publish(made.status());
}

void opmeter_litert_created(opmeter_session* hook, int status) {
  if (HookOf(hook) == nullptr) return;
  const opmeter_status error = ErrorOf(status, lite::kCreateCompiledModel.name);
  Create(*hook, true, error);
  opmeter_status_free(error);
}

int opmeter_litert_run(opmeter_session* hook, void* compiled_model, std::size_t signature,
                       std::size_t input_count, void* inputs, std::size_t output_count,
                       void* outputs) {
  const LiteRtHook* const own = HookOf(hook);
  OPMETER_INVARIANT(own != nullptr);
  auto* const model = static_cast<lite::CompiledModel*>(compiled_model);
  auto** const buffers = static_cast<lite::Buffer**>(inputs);
  Create(*hook, false, nullptr);
  FixedText shape;
  for (lite::Buffer* buffer : std::span(buffers, buffers == nullptr ? 0 : input_count)) {
    if (lite::TensorType type{}; own->get_buffer_type(buffer, &type) == 0)
      shape.AppendShape<std::int32_t>(
          {type.layout.sizes.data(), std::min<std::size_t>(type.layout.rank, lite::kMaxRank)});
  }
  Sample sample{};
  const bool has_profiler = own->can_sample && own->get_profiler(model, &sample.profiler) == 0 &&
                            sample.profiler != nullptr;
  opmeter_run memory;
  telemetry::Run& run = hook->BeginRun(shape.view(),
                                       has_profiler      ? Sampling::kByBudget
                                       : own->can_sample ? Sampling::kRefused
                                                         : Sampling::kNever,
                                       &memory);
  if (run.sampled) {
    run.hook_data = &sample;
    own->start_profiler(sample.profiler);
    if (run.recorded.recording != nullptr) sample.start = run.recorded.recording->ticker.Now();
  }
  const lite::Error result = own->run(model, signature, input_count, buffers, output_count,
                                      static_cast<lite::Buffer**>(outputs));
  const opmeter_status error = ErrorOf(result, lite::kRunCompiledModel.name);
  hook->EndRun(run, error);
  opmeter_status_free(error);
  return result;
}
