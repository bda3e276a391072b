#include "runtimes/driver.h"

#include <fmt/format.h>

#include "runtimes/llamacpp/desk/events.h"
#include "runtimes/llamacpp/desk/gguf.h"
#include "runtimes/llamacpp/info.h"

namespace opmeter::llamacpp {
namespace {

Status Prepare(SessionConfig& config, const Model& /*model*/, const RuntimeLocation& /*location*/,
               std::vector<Warning>& /*warnings*/) {
  Options& options = config.options;
  if (options.Count(kGpuLayers) > 0 && options.Text(kBackendName) == "cpu")
    options.Set(kBackendName, "gpu");
  // llama.cpp quantises the values of its cache only for flash attention.
  if (options.Text(kCacheType).starts_with('q')) {
    if (options.Text(kFlashAttention) == "off")
      return BadInput("a quantised --cache-type needs --flash-attn on");
    options.Set(kFlashAttention, "on");
  }
  return {};
}

// The file has no graph, so each operator stands for a node of its own name.
void LinkToWeights(Profile& profile, const Model& model, const Graph* /*executed*/) {
  for (Operator& op : profile.operators) {
    if (op.type.empty()) continue;
    SourceNode node{op.name, op.type};
    if (op.name.starts_with("blk.")) node.scope = op.name.substr(0, op.name.find('.', 4));
    const std::string weight = op.name.substr(0, op.name.find_first_of(" #"));
    if (const auto found = model.graph.constants.find(weight);
        found != model.graph.constants.end() && op.type.starts_with("MUL_MAT"))
      node.weights = found->second;
    op.link = Link::kLinked;
    op.source_nodes = {profile.source_nodes.Add(std::move(node))};
  }
}

std::vector<std::string> Python(const Winner& winner) {
  const Options& options = winner.options;
  std::string arguments = fmt::format("n_threads={0}, n_threads_batch={0}", winner.threads);
  const KeyValues& defaults = winner.backend.defaults;
  const bool fuses =
      (defaults.empty() ? options.Text(kFlashAttention) : defaults[0].second) != "off";
  arguments += fuses ? ", flash_attn=True" : ", flash_attn=False";
  if (options.Text(kBackendName) != "cpu")
    arguments += fmt::format(", n_gpu_layers={}", options.Count(kGpuLayers).value_or(-1));
  if (options.Has(kCacheType))
    arguments += fmt::format(", type_k={0}, type_v={0}", NumberOfCacheType(options));
  return {"from llama_cpp import Llama", fmt::format("model = Llama(path, {})", arguments)};
}

}  // namespace

extern const Driver kDriver = {.info = kInfo,
                               .format = "llamacpp",
                               .models = {.help = ".gguf",
                                          .extensions = " .gguf ",
                                          .recognises = IsGguf,
                                          .read = ReadGguf,
                                          .look_beside = NameOtherParts},
                               .prepare = Prepare,
                               .link = LinkToWeights,
                               .code = Python,
                               .profile_of_events = ProfileOfEvents,
                               .recorded = "llama.cpp through llama-cpp-python",
                               .only_generates = true};

}  // namespace opmeter::llamacpp
