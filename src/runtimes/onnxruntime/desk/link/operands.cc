#include "runtimes/onnxruntime/desk/link/operands.h"

#include "core/profile/words.h"

namespace opmeter::link {
namespace {

std::vector<std::size_t> WeightPositions(std::string_view type) {
  if (IsIn(" QLinearConv QLinearConvTranspose QLinearMatMul QGemm ", type)) return {3};
  if (IsIn(" LSTM DynamicQuantizeLSTM GRU RNN MatMulNBits ", type)) return {1, 2};
  const auto has = [&](std::string_view part) { return type.find(part) != type.npos; };
  if (has("Conv") || has("MatMul") || has("Gemm") || IsIn(" Attention QAttention ", type))
    return {1};
  return {};
}

// A constant, seen through the nodes that change no more than its type.
std::optional<Operand> WeightsOf(const SourceGraph& graph, std::string_view tensor) {
  constexpr int kLongestChain = 4;
  for (int step = 0; step < kLongestChain; ++step) {
    if (const TensorFacts* stored = graph.Stored(tensor)) return {{stored->type, stored->shape}};
    const std::optional<Position> producer = graph.Producer(tensor);
    if (!producer) break;
    const Node& node = graph[*producer];
    if (node.inputs.empty() || !IsIn(" Cast DequantizeLinear Identity QuantizeLinear ", node.type))
      break;
    tensor = node.inputs[0];
  }
  return std::nullopt;
}

// A saved profile may have been given the weights of another model. `reported` lists the others.
void KeepReported(std::vector<Operand>& inputs, std::string_view reported) {
  constexpr std::string_view kSeparator = ", ";
  std::vector<Operand> kept;
  for (Operand& input : inputs) {
    const std::string_view next = reported.substr(0, reported.find(kSeparator));
    if (FormatShape(input.shape) != next) continue;
    reported.remove_prefix(std::min(reported.size(), next.size() + kSeparator.size()));
    kept.push_back(std::move(input));
  }
  inputs = std::move(kept);
}

}  // namespace

void AddFacts(const SourceGraph& graph, const Node& node, work::OnnxNode& facts) {
  if (facts.window.empty()) facts.window = node.window.sizes;
  if (node.type == "MatMulNBits") facts.accuracy_level = node.accuracy_level;
  if (!facts.weights.empty()) return;
  for (const std::size_t position : WeightPositions(node.type)) {
    std::optional<Operand> weights =
        position < node.inputs.size() ? WeightsOf(graph, node.inputs[position]) : std::nullopt;
    if (!weights) return;
    facts.weights.push_back(std::move(*weights));
  }
}

void DescribeWeights(const SourceGraph& graph, const Node& node, SourceNode& described) {
  work::OnnxNode facts;
  AddFacts(graph, node, facts);
  if (facts.weights.empty()) return;
  described.weights = facts.weights[0].shape;
  const std::optional<Position> maker = graph.Producer(node.inputs[WeightPositions(node.type)[0]]);
  described.has_quantised_weights = facts.weights[0].type.find("int") != std::string::npos ||
                                    (maker && graph[*maker].type == "DequantizeLinear");
}

void Recount(Operator& op, const Table<ShapeId, std::string>& shapes, const work::OnnxNode& facts) {
  for (Operands& operands : op.operands) {
    if (operands.shape != kNo<ShapeId>) KeepReported(operands.inputs, shapes[operands.shape]);
    work::CountOnnx(op.type, facts, operands);
  }
}

}  // namespace opmeter::link
