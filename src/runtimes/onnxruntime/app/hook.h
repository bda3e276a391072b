#pragma once

#include "runtimes/onnxruntime/app/first_runs.h"
#include "runtimes/onnxruntime/app/samples.h"

// What the public hook, the bindings' and the interposed one share.
namespace opmeter::hooks::ort {

struct OrtHook : SampledHook {
  opmeter_session* session = nullptr;
  abi::Env* env = nullptr;                  // Null behind a binding.
  abi::Session* runtime_session = nullptr;  // So is this.
  abi::RunOptions* sampling = nullptr;      // Null without the plugin.
  bool may_change_options = false;
  FirstRuns first_runs;
  TextBuffer text_for_binding;
};

// A session with an OrtHook, which this thread is about to load.
Result<Allocated<opmeter_session>> OpenSession(const opmeter_session_options& options);
// Describes the session, and tells of its load. Only the first call that succeeds counts.
void Create(OrtHook& hook, abi::Session* runtime_session, bool is_timed, opmeter_status failure);
void Destroy(telemetry::Hook* state);

// Null for any other session.
inline OrtHook* HookOf(opmeter_session* session) {
  return session != nullptr && session->hook != nullptr && session->hook->destroy == Destroy
             ? static_cast<OrtHook*>(session->hook)
             : nullptr;
}

// For want of the plugin, has `start_profiler` profile the first runs. Gives the limitation.
TextBuffer FallBack(OrtHook& hook, double budget, std::string_view why,
                    bool (*start_profiler)(OrtHook& hook, void* context, const char* prefix),
                    void* context);

void AppendShape(const Api& api, const abi::Value* value, FixedText& text);

// `allowed` is how it may be sampled through the plugin. True if it is.
bool BeginRun(OrtHook& hook, std::string_view shape, telemetry::Sampling allowed, opmeter_run* run);
// The same where the handles are known. Gives the options to run with.
const abi::RunOptions* BeginRun(OrtHook& hook, abi::Session* session,
                                const abi::RunOptions* options, std::string_view shape,
                                telemetry::Sampling allowed, opmeter_run* run);

}  // namespace opmeter::hooks::ort
