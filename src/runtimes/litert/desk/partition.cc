#include "runtimes/litert/desk/partition.h"

#include <algorithm>
#include <boost/dynamic_bitset.hpp>
#include <map>

#include "runtimes/litert/desk/align.h"

namespace opmeter::tflite {
namespace {

using link::NodeLink;
using link::Position;

// Nodes are numbered by their places in the partition.
class Partition {
 public:
  Partition(const Graph& graph, const link::SourceGraph& source, const std::vector<Position>& nodes,
            const std::vector<std::string_view>& tags)
      : graph_(graph), source_(source), nodes_(nodes), kernels_(tags.begin(), tags.end()) {
    for (std::size_t node = 0; node < nodes.size(); ++node) {
      places_[nodes[node]] = node;
      feeders_.push_back(FindFeeder(node));
      const Node* feeder = feeders_.back() == kNoNode ? nullptr : &At(feeders_.back());
      costs_.node_alone.push_back(IsFolded(node) ? kExpected : WithoutKernel(At(node), feeder));
    }
    ExpectNoUnusedNodes();
    std::map<std::string_view, std::size_t> distinct;
    for (std::size_t op = 0; op < tags.size(); ++op) {
      costs_.op_alone.push_back(kernels_[op].MayBeInserted() ? kPlausible : kUnexplained);
      const auto [row, is_new] = distinct.try_emplace(tags[op], rows_.size());
      if (is_new) rows_.push_back(CostsOf(kernels_[op]));
      row_of_.push_back(row->second);
    }
    costs_.as_node = [this](auto op, auto node) { return rows_[row_of_[op]][node].first; };
    costs_.as_rest_of = [this](auto op, auto node) { return rows_[row_of_[op]][node].second; };
  }
  Partition(const Partition&) = delete;
  Partition& operator=(const Partition&) = delete;

  std::vector<NodeLink> Links(bool keeps_order) {
    alignment_ = Align(costs_);
    std::vector<NodeLink> links(kernels_.size());
    if (alignment_.nodes.empty()) return links;
    const std::vector<std::vector<std::size_t>> regions = Regions();
    if (!keeps_order || !IsExplained()) AddParallelChoices();
    for (std::size_t op = 0; op < links.size(); ++op) {
      std::set<std::size_t> others = alignment_.choices[op];
      std::vector<std::size_t> nodes = regions[op];
      others.erase(alignment_.nodes[op]);
      for (const std::size_t node : nodes) others.erase(node);
      if (others.empty() && nodes.empty()) {
        links[op].link = kernels_[op].MayBeInserted() ? Link::kInserted : Link::kUnknown;
        continue;
      }
      links[op].link = others.empty() ? Link::kLinked : Link::kAmbiguous;
      if (!others.empty()) nodes.resize(std::min<std::size_t>(nodes.size(), 1));
      others.erase(kNoNode);
      nodes.insert(nodes.end(), others.begin(), others.end());
      for (const std::size_t node : nodes) links[op].nodes.push_back(nodes_[node]);
    }
    return links;
  }

 private:
  const Node& At(std::size_t node) const { return source_[nodes_[node]]; }

  std::size_t PlaceOf(std::optional<Position> position) const {
    const auto place = position ? places_.find(*position) : places_.end();
    return place == places_.end() ? kNoNode : place->second;
  }

  bool IsFolded(std::size_t node) const {
    const std::vector<std::string>& outputs = At(node).outputs;
    return !outputs.empty() && !At(node).inputs.empty() && source_.IsConstant(outputs[0]);
  }

  // A delegate drops the nodes whose results never leave its partition.
  void ExpectNoUnusedNodes() {
    std::vector<bool> unused(nodes_.size());
    const auto is_unused = [&](const std::string& tensor) {
      return !source_.IsOutput(tensor) &&
             std::ranges::all_of(source_.Consumers(tensor), [&](Position user) {
               return PlaceOf(user) != kNoNode && unused[PlaceOf(user)];
             });
    };
    for (std::size_t node = nodes_.size(); node-- > 0;) {
      unused[node] = !At(node).outputs.empty() && std::ranges::all_of(At(node).outputs, is_unused);
      if (!unused[node]) continue;
      costs_.node_alone[node] = kExpected;
      feeders_[node] = kNoNode;
    }
  }

  // The latest node of the partition that feeds this one and no other.
  std::size_t FindFeeder(std::size_t node) const {
    std::size_t feeder = kNoNode;
    for (const std::string& tensor : At(node).inputs) {
      const std::size_t place = PlaceOf(source_.Producer(tensor));
      if (place == kNoNode || source_.IsConstant(tensor) || source_.IsOutput(tensor) ||
          source_.Consumers(tensor).size() != 1) {
        continue;
      }
      feeder = feeder == kNoNode ? place : std::max(feeder, place);
    }
    return feeder;
  }

  std::vector<std::pair<Cost, Cost>> CostsOf(const DelegateKernel& kernel) const {
    std::vector<std::pair<Cost, Cost>> row;
    for (std::size_t node = 0; node < nodes_.size(); ++node) {
      const Cost surprise = costs_.node_alone[node] == kExpected ? kPlausible / 2 : kExpected;
      row.emplace_back(kernel.AsNode(At(node), graph_) + surprise, kernel.AsRestOf(At(node)));
    }
    return row;
  }

  // For each operator its node, and then the nodes that were fused with that.
  std::vector<std::vector<std::size_t>> Regions() const {
    std::vector<std::size_t> owners(nodes_.size(), kNoNode);
    std::vector<std::vector<std::size_t>> regions(kernels_.size());
    for (std::size_t op = 0; op < regions.size(); ++op) {
      if (alignment_.nodes[op] == kNoNode) continue;
      regions[op].push_back(alignment_.nodes[op]);
      owners[alignment_.nodes[op]] = op;
    }
    const auto fuse = [&](std::size_t node, std::size_t with) {
      if (node == kNoNode || with == kNoNode || owners[node] != kNoNode ||
          owners[with] == kNoNode || costs_.node_alone[node] >= kUnexplained) {
        return;
      }
      owners[node] = owners[with];
      regions[owners[node]].push_back(node);
    };
    // Padding goes into the convolution after it, and all else into what is before it if it can.
    for (std::size_t node = 0; node < nodes_.size(); ++node) {
      if (!At(node).type.starts_with("PAD")) fuse(node, feeders_[node]);
    }
    for (std::size_t node = nodes_.size(); node-- > 0;) fuse(feeders_[node], node);
    return regions;
  }

  // Anything left over is a sign that the order was not the file's.
  bool IsExplained() const {
    std::vector<Cost> left = costs_.node_alone;
    for (std::size_t op = 0; op < kernels_.size(); ++op) {
      const std::size_t node = alignment_.nodes[op];
      if (kernels_[op].Reorders() || (node == kNoNode && !kernels_[op].MayBeInserted()))
        return false;
      if (node != kNoNode) left[node] = kExpected;
    }
    return std::ranges::count(left, kUnexplained) == 0;
  }

  // Two nodes that an operator fits equally, of which neither waits for the other, may have
  // swapped.
  void AddParallelChoices() {
    std::vector<boost::dynamic_bitset<>> before(source_.size(),
                                                boost::dynamic_bitset<>(source_.size()));
    for (Position position = 0; position < source_.size(); ++position) {
      before[position].set(position);
      for (const std::string& tensor : source_[position].inputs) {
        if (const std::optional<Position> producer = source_.Producer(tensor))
          before[position] |= before[*producer];
      }
    }
    for (std::size_t op = 0; op < kernels_.size(); ++op) {
      const std::size_t own = alignment_.nodes[op];
      for (std::size_t node = 0; own != kNoNode && node < nodes_.size(); ++node) {
        const bool ordered = before[nodes_[own]][nodes_[node]] || before[nodes_[node]][nodes_[own]];
        const bool fits = std::min(costs_.as_node(op, node), costs_.as_rest_of(op, node)) <=
                          std::min(costs_.as_node(op, own), costs_.as_rest_of(op, own));
        if (!ordered && fits) alignment_.choices[op].insert(node);
      }
    }
  }

  const Graph& graph_;
  const link::SourceGraph& source_;
  const std::vector<Position>& nodes_;
  std::vector<DelegateKernel> kernels_;
  std::map<Position, std::size_t> places_;
  std::vector<std::size_t> feeders_;
  // For each distinct tag and each node, the costs of being that node and of being the rest of it.
  std::vector<std::vector<std::pair<Cost, Cost>>> rows_;
  std::vector<std::size_t> row_of_;
  Costs costs_;
  Alignment alignment_;
};

}  // namespace

std::vector<NodeLink> LinkPartition(const Graph& graph, const link::SourceGraph& source,
                                    const std::vector<Position>& nodes,
                                    const std::vector<std::string_view>& tags, bool keeps_order) {
  return Partition(graph, source, nodes, tags).Links(keeps_order);
}

}  // namespace opmeter::tflite
