// The part of the hook that every run goes through.
#include <span>

#include "base/rare.h"
#include "runtimes/onnxruntime/app/hook.h"
#include "runtimes/onnxruntime/app/inputs.h"

using namespace opmeter;
using namespace opmeter::hooks;
using namespace opmeter::hooks::ort;
using telemetry::Run;
using telemetry::Sampling;

namespace opmeter::hooks::ort {
namespace {

// For a runtime that tells a shape only through an object that it allocates.
OPMETER_RARE void AppendCopiedShape(const Api& api, const abi::Value* tensor, FixedText& text) {
  std::array<std::int64_t, 16> sizes{};
  abi::TensorInfo* info = nullptr;
  if (!api.Try(abi::kGetTensorTypeAndShape, tensor, &info)) return;
  std::size_t rank = 0;
  api.Try(abi::kGetDimensionsCount, info, &rank);
  rank = std::min(rank, sizes.size());
  api.Try(abi::kGetDimensions, info, sizes.data(), rank);
  api[abi::kReleaseTensorInfo](info);
  text.AppendShape<std::int64_t>({sizes.data(), rank});
}

}  // namespace

void AppendShape(const Api& api, const abi::Value* value, FixedText& text) {
  int is_tensor = 0;
  if (value == nullptr || !api.Try(abi::kIsTensor, value, &is_tensor) || is_tensor == 0) return;
  if (!api.IsAtLeast(abi::kShapeReferenceVersion)) return AppendCopiedShape(api, value, text);
  int type = 0;
  const std::int64_t* sizes = nullptr;
  std::size_t rank = 0;
  if (api.Try(abi::kGetTensorShapeReference, value, &type, &sizes, &rank))
    text.AppendShape<std::int64_t>({sizes, rank});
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
  if (!hook.session->is_created()) Create(hook, session, false, nullptr);
  atomic::Store(hook.runtime_session, session);
  if (!BeginRun(hook, shape, allowed, run)) return options;
  if (options == nullptr) return hook.sampling;
  auto* const changed = const_cast<abi::RunOptions*>(options);
  telemetry::RunIn(run).hook_data = changed;
  hook.api.Try(abi::kRunOptionsEnableProfiling, changed, kNoFile);
  return options;
}

}  // namespace opmeter::hooks::ort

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
  if (failure == nullptr) return opmeter_run_end(run, nullptr);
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
  if (input_names != nullptr) hook->LookForDecoder({input_names, input_count});
  opmeter_run run;
  run_options = opmeter_ort_run_begin(hook, session, run_options, inputs, input_count, &run);
  auto* const failure = As<OrtStatus>(
      own->api[abi::kRun](As<abi::Session>(session), As<const abi::RunOptions>(run_options),
                          input_names, As<const abi::Value* const>(inputs), input_count,
                          output_names, output_count, As<abi::Value*>(outputs)));
  opmeter_ort_run_end(&run, failure);
  if (failure == nullptr && input_names != nullptr) hook->NameInputs({input_names, input_count});
  if (const telemetry::WantedInputs& wanted = telemetry::RunIn(&run).inputs;
      wanted.recording != nullptr)
    KeepInputs(own->api, wanted, input_names, {As<const abi::Value* const>(inputs), input_count});
  return failure;
}
