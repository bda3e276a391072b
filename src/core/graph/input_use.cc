#include "core/graph/input_use.h"

#include <algorithm>
#include <array>
#include <set>
#include <string_view>

#include "core/profile/words.h"

// The types here are ONNX's, TensorFlow's and TFLite's.
namespace opmeter {
namespace {

class IndexSearch {
 public:
  IndexSearch(const std::string& input, const std::map<std::string, Shape>& inputs)
      : carriers_{{input, 0}} {
    for (const auto& [name, shape] : inputs) tables_[name] = &shape;
  }

  void Visit(const Graph& graph) {
    for (const auto& [name, shape] : graph.constants) tables_[name] = &shape;
    for (const auto& [name, facts] : graph.tensors) {
      if (facts.largest) largest_[name] = *facts.largest;
    }
    for (const Node& node : graph.nodes) {
      for (const Graph& subgraph : node.subgraphs) Visit(subgraph);
      if (node.inputs.empty() || node.outputs.empty()) continue;
      NoteLookups(node);
      PassOn(node);
    }
  }

  std::optional<std::int64_t> limit() const { return limit_; }

 private:
  void NoteLookups(const Node& node) {
    if (IsIn(" Gather GatherBlockQuantized GatherElements ScatterElements GatherV2 ResourceGather "
             "GATHER ",
             node.type)) {
      NoteLookup(node, 1, 0);
    } else if (node.type == "EMBEDDING_LOOKUP") {
      NoteLookup(node, 0, 1);
    } else if (node.type.ends_with("EmbedLayerNormalization")) {
      NoteLookup(node, 0, 2);
      NoteLookup(node, 1, 4);
    }
  }

  void NoteLookup(const Node& node, std::size_t index_at, std::size_t table_at) {
    if (node.inputs.size() <= std::max(index_at, table_at)) return;
    const auto table = tables_.find(node.inputs[table_at]);
    const auto index = carriers_.find(node.inputs[index_at]);
    if (index == carriers_.end() || table == tables_.end()) return;
    const auto rank = std::ssize(*table->second);
    if (node.axis < -rank || node.axis >= rank) return;
    const std::int64_t rows = (*table->second)[node.axis < 0 ? node.axis + rank : node.axis];
    if (rows <= 0) return;
    const std::int64_t room = std::max<std::int64_t>(rows - index->second, 1);
    limit_ = std::min(room, limit_.value_or(room));
  }

  void PassOn(const Node& node) {
    const auto carry = [&](std::size_t from, std::int64_t added) {
      const auto carrier =
          from < node.inputs.size() ? carriers_.find(node.inputs[from]) : carriers_.end();
      if (carrier == carriers_.end()) return;
      for (const std::string& output : node.outputs)
        carriers_.emplace(output, carrier->second + added);
    };
    if (IsIn(" Cast DequantizeLinear Expand Flatten Gather Identity Reshape Slice Split Squeeze "
             "Tile "
             "Transpose Unsqueeze ExpandDims GatherV2 StridedSlice CAST EXPAND_DIMS GATHER RESHAPE "
             "SQUEEZE STRIDED_SLICE TRANSPOSE ",
             node.type)) {
      carry(0, 0);
    } else if (node.type == "SelectV2") {
      // Keras wraps negative ids round, and passes the others on as they are.
      carry(2, 0);
    } else if (node.type == "Add" && node.inputs.size() == 2) {
      for (const std::size_t side : {0, 1}) {
        if (const auto offset = largest_.find(node.inputs[1 - side]); offset != largest_.end())
          carry(side, std::max<std::int64_t>(offset->second, 0));
      }
    }
    if (const auto table = tables_.find(node.inputs[0]);
        table != tables_.end() && IsIn(" DequantizeLinear DEQUANTIZE Cast ", node.type)) {
      tables_.emplace(node.outputs[0], table->second);
    }
  }

  // Tensors that hold the input's values, with the most that was added to them.
  std::map<std::string_view, std::int64_t> carriers_;
  std::unordered_map<std::string_view, const Shape*> tables_;
  std::unordered_map<std::string_view, std::int64_t> largest_;
  std::optional<std::int64_t> limit_;
};

// Nodes whose work is chosen by the values of their inputs from `first` to `last`.
struct Chooser {
  Decision decision;
  std::size_t first;
  std::size_t last;
  std::string_view types;
};

constexpr auto kChoosers = std::to_array<Chooser>({
    {Decision::kTripCount, 0, 1, " Loop LoopCond "},
    {Decision::kTripCount, 1, 3, " BeamSearch GreedySearch Sampling WhisperBeamSearch "},
    {Decision::kTripCount, 4, 4, " LSTM GRU RNN "},
    {Decision::kBranch, 0, 0, " If StatelessIf Case StatelessCase IF "},
    {Decision::kBranch, 1, 1, " Switch "},
    {Decision::kShape, 0, 0,
     " ConstantOfShape NonZero Unique Fill FILL UNIQUE WHERE HannWindow HammingWindow "},
    {Decision::kShape, 0, 4,
     " Range RANGE NonMaxSuppression NonMaxSuppressionV3 NonMaxSuppressionV4 NonMaxSuppressionV5 "
     "CombinedNonMaxSuppression NON_MAX_SUPPRESSION_V4 NON_MAX_SUPPRESSION_V5 "},
    {Decision::kShape, 1, 1,
     " Upsample Reshape Expand Tile TopK Pad OneHot Compress CenterCropPad AffineGrid STFT DFT "
     "ResizeBilinear ResizeBicubic ResizeNearestNeighbor TopKV2 BroadcastTo RESIZE_BILINEAR "
     "RESIZE_NEAREST_NEIGHBOR RESHAPE TILE TOPK_V2 PAD BROADCAST_TO "},
    {Decision::kShape, 1, 1,
     " Split SplitToSequence Col2Im SplitV MirrorPad PadV2 SPLIT_V MIRROR_PAD PADV2 "},
    {Decision::kShape, 2, 2, " MaxUnpool "},
    {Decision::kShape, 5, 6, " GroupQueryAttention "},
    {Decision::kShape, 1, 4, " Resize Slice StridedSlice SLICE STRIDED_SLICE "},
});

// A cache of the influence of each function input that has been searched so far.
using FunctionInfluences = std::map<const std::string*, std::optional<Influence>>;

class InfluenceSearch {
 public:
  InfluenceSearch(const std::string& input, const Model& model, FunctionInfluences& known,
                  int depth = 0)
      : model_(model), known_(known), depth_(depth), dependent_{input} {}

  void Visit(const Graph& graph) {
    for (const Node& node : graph.nodes) {
      if (!Depends(node.inputs, 0, SIZE_MAX) ||
          IsIn(" Shape ShapeN Size Rank ZerosLike OnesLike SHAPE RANK ZEROS_LIKE ", node.type))
        continue;
      for (const Chooser& chooser : kChoosers) {
        if (IsIn(chooser.types, node.type) && Depends(node.inputs, chooser.first, chooser.last))
          Note({chooser.decision, node.type});
      }
      VisitCall(node);
      if (node.subgraphs.empty() || VisitSubgraphs(node) || Depends(node.inputs, 0, 0))
        dependent_.insert(node.outputs.begin(), node.outputs.end());
    }
  }

  const std::optional<Influence>& influence() const { return influence_; }

 private:
  bool Depends(const std::vector<std::string>& tensors, std::size_t first, std::size_t last) const {
    for (std::size_t i = first; i < tensors.size() && i <= last; ++i) {
      if (!tensors[i].empty() && dependent_.contains(tensors[i])) return true;
    }
    return false;
  }

  // Whether a subgraph's results depend on the input.
  bool VisitSubgraphs(const Node& node) {
    bool depends = false;
    for (const Graph& body : node.subgraphs) {
      const bool is_loop = node.type == "Loop";
      for (std::size_t i = is_loop ? 1 : 0; i < body.inputs.size(); ++i) {
        if (Depends(node.inputs, i, i)) dependent_.insert(body.inputs[i]);
      }
      Visit(body);
      // A body's first result says whether to go on.
      if ((is_loop || body.role == "cond") && Depends(body.outputs, 0, 0))
        Note({Decision::kTripCount, node.type});
      depends |= Depends(body.outputs, 0, SIZE_MAX);
      // Another branch may use the same names for other tensors.
      for (const std::string& input : body.inputs) dependent_.erase(input);
      for (const Node& inner : body.nodes) {
        for (const std::string& output : inner.outputs) dependent_.erase(output);
      }
    }
    return depends;
  }

  void VisitCall(const Node& node) {
    constexpr int kDeepest = 64;
    const auto function = model_.local_functions.find(node.type);
    if (function == model_.local_functions.end() || depth_ == kDeepest) return;
    const Graph& body = function->second;
    for (std::size_t i = 0; i < body.inputs.size(); ++i) {
      if (!Depends(node.inputs, i, i)) continue;
      const auto [place, is_new] = known_.try_emplace(&body.inputs[i]);
      if (is_new) {
        InfluenceSearch inner(body.inputs[i], model_, known_, depth_ + 1);
        inner.Visit(body);
        place->second = inner.influence();
      }
      if (const std::optional<Influence>& found = place->second) Note(*found);
    }
  }

  void Note(const Influence& found) {
    if (!influence_ || found.decision > influence_->decision) influence_ = found;
  }

  const Model& model_;
  FunctionInfluences& known_;
  int depth_;
  std::set<std::string_view> dependent_;
  std::optional<Influence> influence_;
};

template <typename Search>
Search Searched(Search search, const Model& model) {
  search.Visit(model.graph);
  for (const Graph& function : model.functions) search.Visit(function);
  return search;
}

}  // namespace

std::optional<std::int64_t> IndexLimit(const Model& model, const std::string& input,
                                       const std::map<std::string, Shape>& inputs) {
  return Searched(IndexSearch(input, inputs), model).limit();
}

std::optional<Influence> InfluenceOf(const Model& model, const std::string& input) {
  FunctionInfluences known;
  return Searched(InfluenceSearch(input, model, known), model).influence();
}

}  // namespace opmeter
