// llama.cpp's callback for nodes, which a binding gives to each context that it makes.
#include "app/hooks/fixed_text.h"
#include "app/recorder/events.h"
#include "app/recorder/lifetime.h"
#include "app/telemetry/errors.h"
#include "app/telemetry/session.h"
#include "opmeter/front_ends.h"
#include "opmeter/recorder.h"
#include "runtimes/llamacpp/names.h"

namespace opmeter::llamacpp {
namespace {

// A context serves one thread at a time.
struct LlamaHook : telemetry::Hook {
  opmeter_session* session = nullptr;
  opmeter_front_ggml ggml{};
  bool is_sampling = false;
  wire::Word node_start = 0;
  WorkFinder finder;
  NodeNamer namer;
};

bool BeginLlamaRun(telemetry::Hook* state, std::string_view shape, telemetry::Sampling allowed,
                   opmeter_run* run) {
  LlamaHook& hook = *static_cast<LlamaHook*>(state);
  hook.is_sampling = hook.session->BeginRun(shape, allowed, run).sampled;
  if (hook.is_sampling) hook.namer = {};
  return false;
}

void RecordNode(LlamaHook& hook, recorder::Recording& recording, const abi::Tensor& node) {
  const wire::Word ticks = recording.ticker.Now() - hook.node_start;
  const recorder::RunContext* const run = recorder::OpenRun(recording);
  if (run == nullptr) return;
  const std::string_view type = hook.ggml.op_desc(&node);
  const bool is_on_host = node.buffer == nullptr || hook.ggml.buffer_is_host(node.buffer);
  const std::uint32_t row = hooks::RowOf(
      recording, run->model,
      {hook.namer.NameOf(node, type), type, is_on_host ? "CPU" : hook.ggml.buffer_name(node.buffer),
       OPMETER_EVENT_OPERATOR, 0});
  const unsigned flags =
      wire::kOfModel | wire::kNested | wire::kShared | (run->cold ? wire::kCold : 0);
  recorder::AddFinished(recording, {row, flags, 0, 0, run->group}, hook.node_start, ticks,
                        recorder::this_thread.covered);
}

Result<opmeter_session*> OpenLlama(const opmeter_front_ggml& ggml,
                                   const opmeter_session_options* options) {
  OPMETER_ASSIGN(Allocated<opmeter_session> session, opmeter_session::Open("llamacpp", options));
  if (ggml.tensor_overhead() != abi::kTensorOverhead) {
    session->facts().info.limitation =
        "opmeter does not know this llama.cpp's layout of tensors, so runs are only timed";
    return session.release();
  }
  LlamaHook* const hook = Allocate<LlamaHook>().release();
  if (hook == nullptr) return TooLarge("out of memory");
  session->hook = hook;
  hook->destroy = [](telemetry::Hook* own) { Free()(static_cast<LlamaHook*>(own)); };
  hook->after_sample = [](telemetry::Hook* own, const telemetry::Run& /*run*/) {
    static_cast<LlamaHook*>(own)->is_sampling = false;
  };
  hook->begin_for_binding = BeginLlamaRun;
  hook->session = session.get();
  hook->ggml = ggml;
  return session.release();
}

}  // namespace
}  // namespace opmeter::llamacpp

using namespace opmeter;

opmeter_status opmeter_front_llama_open(const opmeter_front_ggml* ggml,
                                        const opmeter_session_options* options,
                                        opmeter_session** hook) {
  const Result<opmeter_session*> made = llamacpp::OpenLlama(*ggml, options);
  *hook = made.ok() ? *made : nullptr;
  return telemetry::Publish(made.status());
}

bool opmeter_front_llama_node(const void* node, bool ask, opmeter_session* session) {
  auto* const hook = static_cast<llamacpp::LlamaHook*>(session->hook);
  recorder::Recording* const recording =
      hook != nullptr && hook->is_sampling ? recorder::Current() : nullptr;
  if (recording == nullptr) return !ask;
  const auto& tensor = *static_cast<const llamacpp::abi::Tensor*>(node);
  if (!ask) {
    RecordNode(*hook, *recording, tensor);
    return true;
  }
  if (!hook->finder.DoesWork(tensor, hook->ggml.op_desc(node))) return false;
  hook->node_start = recording->ticker.Now();
  return true;
}
