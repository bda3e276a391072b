#include "runtimes/llamacpp/desk/events.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "core/profile/validate.h"
#include "core/profile/words.h"
#include "core/profile/work.h"
#include "core/tensor/tensor.h"
#include "runtimes/llamacpp/traits.h"

namespace opmeter::llamacpp {
namespace {

using work::Elements;
using work::Size;

// FLOPs for each element of the result.
constexpr auto kFlops = std::to_array<std::pair<std::string_view, double>>({
    {" CONCAT CONT CPY DUP GET_ROWS PAD REPEAT SET_ROWS ", 0},
    {" ADD ADD_ID CLAMP DIV EXP MUL NEG RELU SCALE SIGMOID SQR SQRT SUB TANH ", 1},
    {" ARGSORT GATED_DELTA_NET RWKV_WKV6 RWKV_WKV7 SSM_CONV SSM_SCAN SUM_ROWS TOP_K ", 1},
    {" ROPE SILU ", 3},
    {" RMS_NORM L2_NORM REGLU SWIGLU SWIGLU_OAI ", 4},
    {" GELU GELU_ERF GELU_QUICK SOFT_MAX ", 5},
    {" NORM GEGLU GEGLU_ERF GEGLU_QUICK ", 7},
});
constexpr std::string_view kDoFarMore =
    " EXP GEGLU GEGLU_ERF GEGLU_QUICK GELU GELU_ERF GELU_QUICK ROPE SIGMOID SILU SOFT_MAX SWIGLU "
    "SWIGLU_OAI TANH ARGSORT GATED_DELTA_NET RWKV_WKV6 RWKV_WKV7 SSM_CONV SSM_SCAN SUM_ROWS TOP_K ";

Operand OperandOf(const TracedTensor& tensor) {
  static const std::map<std::string_view, std::string> kNames = {{"f32", "float32"},
                                                                 {"f16", "float16"},
                                                                 {"bf16", "bfloat16"},
                                                                 {"i32", "int32"},
                                                                 {"i64", "int64"}};
  const auto name = kNames.find(tensor.type);
  return {name == kNames.end() ? tensor.type : name->second, tensor.shape};
}

// Quantised weights are multiplied in 8-bit integers, and half floats are widened.
Arithmetic ArithmeticWith(const Operand& weights) {
  return weights.type.find("float") == std::string::npos ? Arithmetic::kInt8 : Arithmetic::kFloat32;
}

// `operands` are in ggml's order.
std::optional<Work> CountWork(const TracedNode& node, const Operands& operands) {
  if (node.inputs.empty()) return std::nullopt;
  const Operand& first = operands.inputs[0];
  const Operand& output = operands.outputs[0];
  // The last block's nodes are empty for a part of a prompt that gives no logits.
  if (Elements(output) == 0) return Work();
  double bytes = node.output.bytes;
  for (const TracedTensor& input : node.inputs) bytes += input.bytes;
  if (IsIn(" MUL_MAT MUL_MAT_ID ", node.type)) {
    // Only the experts that were chosen are read.
    if (node.type == "MUL_MAT_ID") {
      const double chosen = Elements(work::At(operands.inputs, 2)) / Size(first, 0);
      bytes -= node.inputs[0].bytes * (1 - std::min(chosen, 1.0));
    }
    return work::Checked({2 * Size(first, -1) * Elements(output), bytes, ArithmeticWith(first)});
  }
  if (node.type == "FLASH_ATTN_EXT") {
    // Each query scores and sums the keys up to its own.
    const double keys = Size(work::At(operands.inputs, 1), -2) - (Size(first, -2) - 1) / 2;
    return work::Checked({2 * keys * (Elements(first) + Elements(output)), bytes});
  }
  if (node.type == "SET_ROWS")
    bytes = node.inputs[0].bytes + node.output.bytes / Elements(output) * Elements(first);
  if (node.type == "GET_ROWS")
    bytes = node.output.bytes + node.inputs[0].bytes / Elements(first) * Elements(output);
  if (node.type == "CPY") bytes = node.inputs[0].bytes + node.output.bytes;
  for (const auto& [types, flops] : kFlops) {
    if (IsIn(types, node.type))
      return work::Checked({flops * Elements(output), bytes, {}, IsIn(kDoFarMore, node.type)});
  }
  return std::nullopt;
}

Operands OperandsOf(const TracedNode& node) {
  Operands operands{.outputs = {OperandOf(node.output)}};
  std::ranges::transform(node.inputs, std::back_inserter(operands.inputs), OperandOf);
  operands.work = CountWork(node, operands);
  // The roofline looks for weights after the activations, as other runtimes have them.
  if (node.type.starts_with("MUL_MAT") && operands.inputs.size() > 1)
    std::swap(operands.inputs[0], operands.inputs[1]);
  return operands;
}

class NodeProfiler {
 public:
  NodeProfiler() {
    profile_.source = {.format = "llamacpp", .traits = &kTraits};
    profile_.tracks.Add({"caller"});
  }

  Status Add(const TracedRun& run) {
    for (const TracedNode& node : run.new_nodes) AddNode(node);
    const RunId id = profile_.runs.Add({start_, run.duration});
    for (const TraceEvent& event : run.events) {
      OPMETER_CHECK(event.node >= 0 && event.node < std::ssize(nodes_));
      const auto [op, shape] = nodes_[event.node];
      profile_.spans.Add({.start = start_ + event.start,
                          .duration = event.duration,
                          .op = op,
                          .run = id,
                          .shape = shape});
    }
    start_ += run.duration;
    return {};
  }

  Profile Finish() && { return std::move(profile_); }

 private:
  void AddNode(const TracedNode& node) {
    const auto [op, is_new] = operators_.try_emplace({node.name, node.type, node.backend});
    if (is_new) op->second = profile_.operators.Add({node.name, node.type, node.backend});
    Operands operands = OperandsOf(node);
    std::vector<std::string> sizes;
    for (const Operand& input : operands.inputs) sizes.push_back(FormatShape(input.shape));
    const auto [shape, is_new_shape] =
        shapes_.try_emplace(fmt::format("{}", fmt::join(sizes, ", ")));
    if (is_new_shape) shape->second = profile_.shapes.Add(shape->first);
    operands.shape = shape->second;
    nodes_.emplace_back(op->second, shape->second);
    if (std::vector<Operands>& all = profile_.operators[op->second].operands;
        std::ranges::count(all, operands.shape, &Operands::shape) == 0)
      all.push_back(std::move(operands));
  }

  Profile profile_;
  std::map<std::array<std::string, 3>, OpId> operators_;
  std::map<std::string, ShapeId> shapes_;
  std::vector<std::pair<OpId, ShapeId>> nodes_;
  Nanos start_{};
};

}  // namespace

Result<Profile> ProfileOfEvents(const std::vector<TracedRun>& runs) {
  NodeProfiler profiler;
  for (const TracedRun& run : runs) OPMETER_TRY(profiler.Add(run));
  Profile profile = std::move(profiler).Finish();
  OPMETER_TRY(Validate(profile).WithContext("llama.cpp's profile is damaged"));
  return profile;
}

}  // namespace opmeter::llamacpp
