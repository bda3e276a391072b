#include <span>

#include "runtimes/onnxruntime/app/inputs.h"
#include "runtimes/onnxruntime/app/interpose.h"

namespace opmeter::hooks::ort {
namespace {

using namespace abi;
using telemetry::Sampling;

// The app's run options cannot be copied, and may be changed for a sample only while no other run
// has them. So those that two runs have ever had at once are left alone.
struct Use {
  static constexpr std::uint64_t kInUse = 1;
  static constexpr std::uint64_t kChanged = 2;
  static constexpr std::uint64_t kShared = 4;

  std::uint64_t state = 0;
  const void* thread = nullptr;  // The thread that has changed the options.

  std::int64_t process = 0;

  // True if this run has them alone, and then they count as changed until it says otherwise.
  bool Take() {
    if (atomic::Load(state) != 0) return false;
    atomic::Store(process, os::ProcessId());
    if (!atomic::Replace(state, 0, kInUse | kChanged)) return false;
    atomic::Store(thread, &recorder::this_thread);
    return true;
  }
  void Clear(std::uint64_t bits) {
    atomic::Store(thread, nullptr);
    __atomic_fetch_and(&state, ~bits, __ATOMIC_SEQ_CST);
  }
  // Once in the options' life, this may wait for a sampled run to end.
  void Share() {
    while ((__atomic_fetch_or(&state, kShared, __ATOMIC_SEQ_CST) & kChanged) != 0 &&
           atomic::Load(thread) != &recorder::this_thread &&
           atomic::Load(process) == os::ProcessId())
      os::Pause();
  }
};
constinit ByHandle<Use> uses;

struct BoundInput {
  TextBuffer name;
  TextBuffer shape;
};
// A decoder has two inputs for each of its layers.
constexpr std::size_t kMostBound = 256;
constinit ByHandle<std::array<BoundInput, kMostBound>> bound_inputs;

OrtHook* HookFor(const Session* session) {
  opmeter_session* const* const place = hooked_sessions.Find(session);
  return place == nullptr ? nullptr : HookOf(*place);
}

FixedText ShapeOf(const Value* const* inputs, Size count) {
  FixedText shape;
  for (const Value* input : std::span(inputs, inputs == nullptr ? 0 : count))
    AppendShape(real, input, shape);
  return shape;
}

// The values are empty where they are not at hand, as behind a binding.
struct Inputs {
  std::string_view shape;
  std::span<const char* const> names;
  std::span<const Value* const> values;
};

Error* RunHooked(Session* session, const RunOptions* options, const Inputs& inputs, auto run_with) {
  OrtHook* const hook = HookFor(session);
  Use* const use = uses.Find(options);
  const bool is_alone = use != nullptr && hook != nullptr && use->Take();
  if (use != nullptr && !is_alone) use->Share();
  if (hook == nullptr) return run_with(options);
  hook->session->LookForDecoder(inputs.names);
  opmeter_run run;
  options =
      BeginRun(*hook, session, options, inputs.shape,
               options == nullptr || is_alone ? Sampling::kByBudget : Sampling::kRefused, &run);
  if (is_alone && telemetry::RunIn(&run).hook_data == nullptr) use->Clear(Use::kChanged);
  Error* const failure = run_with(options);
  opmeter_ort_run_end(&run, As<OrtStatus>(failure));
  if (is_alone) use->Clear(Use::kInUse | Use::kChanged);
  if (failure == nullptr) hook->session->NameInputs(inputs.names);
  KeepInputs(real, telemetry::RunIn(&run).inputs, inputs.names.data(), inputs.values);
  return failure;
}

struct Pending {
  Done* done;
  void* context;
  opmeter_run run;
};

void Finish(void* context, Value** outputs, Size count, Error* failure) {
  const Allocated<Pending> pending(static_cast<Pending*>(context));
  opmeter_ort_run_end(&pending->run, As<OrtStatus>(failure));
  pending->done(pending->context, outputs, count, failure);
}

Error* RunAsync(Session* session, const RunOptions* options, Texts input_names,
                const Value* const* inputs, Size input_count, Texts output_names, Size output_count,
                Value** outputs, Done* done, void* context) {
  if (Use* const use = uses.Find(options)) use->Share();
  OrtHook* const hook = HookFor(session);
  Pending* const pending =
      hook == nullptr ? nullptr : Allocate<Pending>(Pending{done, context}).release();
  if (pending != nullptr)
    BeginRun(*hook, session, options, ShapeOf(inputs, input_count).view(), Sampling::kNever,
             &pending->run);
  if (pending != nullptr && input_names != nullptr)
    hook->session->NameInputs({input_names, input_count});
  Error* const refusal = real[kRunAsync](
      session, options, input_names, inputs, input_count, output_names, output_count, outputs,
      pending == nullptr ? done : Finish, pending == nullptr ? context : pending);
  if (refusal != nullptr && pending != nullptr)
    opmeter_ort_run_end(&Allocated<Pending>(pending)->run, As<OrtStatus>(refusal));
  return refusal;
}

void InterposeBindings(void** table) {
  Replace(table, kBindInput, [](Binding* binding, Text name, const Value* value) {
    Error* const failure = real[kBindInput](binding, name, value);
    auto* const inputs = failure == nullptr ? bound_inputs.FindOrAdd(binding) : nullptr;
    if (inputs == nullptr) return failure;
    for (BoundInput& input : *inputs) {
      if (input.name.view() != name && !input.name.empty()) continue;
      input = {TextBuffer(name), TextBuffer(ShapeOf(&value, 1).view())};
      break;
    }
    return failure;
  });
  Replace(table, kClearBoundInputs, [](Binding* binding) {
    bound_inputs.Remove(binding);
    real[kClearBoundInputs](binding);
  });
  Replace(table, kReleaseIoBinding, [](Binding* binding) {
    bound_inputs.Remove(binding);
    real[kReleaseIoBinding](binding);
  });
  Replace(table, kRunWithBinding,
          [](Session* session, const RunOptions* options, const Binding* binding) {
            FixedText shape;
            std::array<const char*, kMostBound> names{};
            std::size_t count = 0;
            if (const auto* const inputs = bound_inputs.Find(binding)) {
              for (const BoundInput& input : *inputs) {
                if (input.shape.empty()) continue;
                shape.Append(shape.view().empty() ? "" : ", ").Append(input.shape.view());
                names[count++] = input.name.c_str();
              }
            }
            return RunHooked(session, options, {shape.view(), {names.data(), count}},
                             [&](const RunOptions* with) {
                               return real[kRunWithBinding](session, with, binding);
                             });
          });
}

}  // namespace

void InterposeRuns(void** table) {
  InterposeBindings(table);
  Replace(table, kRunAsync, RunAsync);
  Replace(
      table, kRun,
      [](Session* session, const RunOptions* options, Texts input_names, const Value* const* inputs,
         Size input_count, Texts output_names, Size output_count, Value** outputs) {
        const Size count = input_names == nullptr || inputs == nullptr ? 0 : input_count;
        return RunHooked(
            session, options,
            {ShapeOf(inputs, input_count).view(), {input_names, count}, {inputs, count}},
            [&](const RunOptions* with) {
              return real[kRun](session, with, input_names, inputs, input_count, output_names,
                                output_count, outputs);
            });
      });
  Replace(table, kCreateRunOptions, [](RunOptions** options) {
    Error* const failure = real[kCreateRunOptions](options);
    if (failure == nullptr) uses.FindOrAdd(*options);
    return failure;
  });
  Replace(table, kReleaseRunOptions, [](RunOptions* options) {
    uses.Remove(options);
    real[kReleaseRunOptions](options);
  });
  if (!real.IsAtLeast(kRunProfilingVersion)) return;
  Replace(table, kRunOptionsEnableProfiling, [](RunOptions* options, Path prefix) {
    if (Use* const use = uses.Find(options)) use->Share();
    return real[kRunOptionsEnableProfiling](options, prefix);
  });
}

}  // namespace opmeter::hooks::ort
