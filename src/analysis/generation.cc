#include "analysis/generation.h"

#include <algorithm>

namespace opmeter {
namespace {

// The last matrix product to run. Operators are numbered in the order of their first calls.
std::optional<std::size_t> FindOutputProjection(const std::vector<OperatorSummary>& operators) {
  std::optional<std::size_t> last;
  for (std::size_t row = 0; row < operators.size(); ++row) {
    if (operators[row].family == "matmul" && (!last || operators[row].id > operators[*last].id))
      last = row;
  }
  return last;
}

// Attention that is not fused is two products without weights, a softmax, and what moves and scales
// their operands.
bool IsPartOfAttention(const Profile& profile, const OperatorSummary& op) {
  const auto mentions = [&](std::initializer_list<const char*> words) {
    return std::ranges::any_of(
        words, [&](const char* word) { return op.label.find(word) != std::string::npos; });
  };
  if (op.family == "attention") return true;
  if (mentions({".weight", ".bias", "_proj", "norm", "ffn_", "mlp", "moe"})) return false;
  if (op.family == "softmax") return true;
  if (!mentions({"attn", "attention", "Attention", ".kq"})) return false;
  if (op.family != "matmul") return op.family == "data movement" || op.family == "elementwise";
  const std::vector<SourceNodeId>& nodes = profile.operators[op.id].source_nodes;
  return !nodes.empty() && profile.source_nodes[nodes[0]].weights.empty() &&
         !profile.source_nodes[nodes[0]].has_quantised_weights;
}

}  // namespace

void AddGeneration(const Profile& profile, Summary& summary) {
  const std::optional<Step>& step = summary.source.step;
  if (!step) return;
  Generation& figures = summary.generation.emplace();
  const std::chrono::duration<double> run = summary.latency.mean.value_or(Nanos(0));
  if (run.count() > 0 && step->tokens_a_run > 0)
    figures.tokens_per_second = step->tokens_a_run / run.count();
  figures.output_projection = FindOutputProjection(summary.operators);
  for (std::size_t row = 0; row < summary.operators.size(); ++row) {
    if (!IsPartOfAttention(profile, summary.operators[row])) continue;
    figures.attention.push_back(row);
    figures.attention_share = figures.attention_share.value_or(0) + summary.operators[row].share;
  }
}

}  // namespace opmeter
