#include "analysis/compare/matching.h"

#include <fmt/format.h>

#include <algorithm>
#include <boost/pending/disjoint_sets.hpp>
#include <map>
#include <numeric>
#include <optional>
#include <set>

#include "analysis/compare/sequence.h"
#include "analysis/names.h"

namespace opmeter {
namespace {

bool IsHeavy(const Layer& layer) {
  return layer.family == "convolution" || layer.family == "matmul" || layer.family == "attention";
}

// Whether their weights have one shape. Nothing if that cannot be told, as where one is packed.
std::optional<bool> WeightsAgree(const Layer& a, const Layer& b) {
  if (a.weights.empty() || b.weights.empty()) return std::nullopt;
  // A matrix may be stored transposed.
  if (a.weights.size() == 2 && b.weights.size() == 2)
    return std::ranges::is_permutation(a.weights, b.weights);
  if (a.weights.size() != b.weights.size()) return std::nullopt;
  return std::ranges::equal(a.weights, b.weights);
}

// Of two layers of one type, by their weights or else by their inputs.
std::optional<bool> ShapesAgree(const Layer& a, const Layer& b) {
  if (const std::optional<bool> agree = WeightsAgree(a, b);
      agree == false || a.op->type != b.op->type)
    return agree;
  if (a.shape.empty() && b.shape.empty()) return WeightsAgree(a, b);
  return a.shape == b.shape;
}

// A runtime may run parallel branches in any order, so layers go by their place in the graph. A
// layer that has no place follows the one that ran before it.
std::vector<std::size_t> OrderOf(const std::vector<Layer>& layers, bool by_flow) {
  std::vector<std::uint32_t> places(layers.size());
  for (std::size_t i = 0; by_flow && i < layers.size(); ++i)
    places[i] = layers[i].flow == 0 && i > 0 ? places[i - 1] : layers[i].flow;
  std::vector<std::size_t> order(layers.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](std::size_t i) { return places[i]; });
  return order;
}

// How many heavy layers have a partner of their own shapes.
std::size_t CountTwins(const std::vector<Match>& matches, const std::vector<Layer>& a,
                       const std::vector<Layer>& b) {
  std::size_t twins = 0;
  for (const Match& match : matches) {
    if (match.by >= MatchedBy::kFamily) continue;
    for (const std::size_t i : match.layers[0]) {
      const auto is_twin = [&](std::size_t j) { return ShapesAgree(a[i], b[j]) == true; };
      twins += IsHeavy(a[i]) && std::ranges::any_of(match.layers[1], is_twin) ? 1 : 0;
    }
  }
  return twins;
}

// Whether a heavy layer's namesake has other shapes.
bool HasImpostor(const Match& match, const std::vector<Layer>& a, const std::vector<Layer>& b) {
  return match.by < MatchedBy::kStructure &&
         std::ranges::any_of(
             match.layers[0],
             [&](std::size_t i) {
               return IsHeavy(a[i]) && std::ranges::any_of(match.layers[1], [&](std::size_t j) {
                        return ShapesAgree(a[i], b[j]) == false;
                      });
             });
}

// Layers are numbered through both sides, A's first.
class Matcher {
 public:
  Matcher(const std::vector<Layer>& a, const std::vector<Layer>& b)
      : a_(a), b_(b), sets_(size()), by_(size(), MatchedBy::kNothing) {}

  std::vector<Match> Run(bool trusts_names) && {
    const bool shares_names = trusts_names && ByName();
    if (shares_names) {
      ByTensor();
      FollowRewrites();
    }
    ByModule();
    ByStructure();
    ByWeights();
    AttachRescaling();
    AttachHelpers();
    if (!shares_names) ByFamily();

    std::map<std::size_t, std::size_t> places;
    std::vector<Match> matches;
    for (std::size_t i = 0; i < size(); ++i) {
      const auto [place, is_new] = places.try_emplace(sets_.find_set(i), matches.size());
      if (is_new) matches.push_back({.by = by_[place->first]});
      matches[place->second].layers[SideOf(i)].push_back(i - StartOf(i));
    }
    return matches;
  }

 private:
  using Keys = std::map<std::string, std::array<std::vector<std::size_t>, 2>>;

  std::size_t size() const { return a_.size() + b_.size(); }
  std::size_t SideOf(std::size_t i) const { return i < a_.size() ? 0 : 1; }
  std::size_t StartOf(std::size_t i) const { return i < a_.size() ? 0 : a_.size(); }
  const Layer& At(std::size_t i) const { return i < a_.size() ? a_[i] : b_[i - a_.size()]; }
  MatchedBy How(std::size_t i) { return by_[sets_.find_set(i)]; }
  bool IsMatched(std::size_t i) { return How(i) != MatchedBy::kNothing; }

  void Join(std::size_t i, std::size_t j, MatchedBy by) {
    for (const std::size_t one : {i, j}) {
      if (IsMatched(one)) by = std::max(by, How(one));
    }
    sets_.union_set(i, j);
    by_[sets_.find_set(i)] = by;
  }

  static bool IsShared(const Keys::value_type& key) {
    return !key.second[0].empty() && !key.second[1].empty();
  }

  void JoinShared(const Keys& keys, MatchedBy by) {
    for (const auto& key : keys) {
      if (!IsShared(key)) continue;
      for (const std::vector<std::size_t>& side : key.second) {
        for (const std::size_t i : side) Join(key.second[0][0], i, by);
      }
    }
  }

  // Two exports of one model share a few names like Conv_22 by chance, and those are no evidence.
  bool ByName() {
    constexpr double kLeastShared = 0.3;
    const auto has_links = [](const std::vector<Layer>& side) {
      return std::ranges::any_of(side, [](const Layer& layer) { return !layer.nodes.empty(); });
    };
    const bool by_nodes = has_links(a_) && has_links(b_);
    Keys keys;
    std::map<std::string, std::array<std::string_view, 2>> scopes;
    for (std::size_t i = 0; i < size(); ++i) {
      const Layer& layer = At(i);
      if (by_nodes && !layer.nodes.empty()) {
        for (const SourceNode* node : layer.nodes) {
          keys[node->name + '\0' + node->type][SideOf(i)].push_back(i);
          scopes[node->name + '\0' + node->type][SideOf(i)] = node->scope;
        }
      } else if (layer.op->link != Link::kInserted) {
        keys[layer.op->name + '\0' + layer.op->type][SideOf(i)].push_back(i);
      }
    }
    std::array<double, 2> counts{};
    for (const auto& [key, sides] : keys) {
      for (const std::size_t side : {0, 1}) counts[side] += sides[side].empty() ? 0 : 1;
    }
    for (const auto& [key, sides] : scopes) {
      if (!sides[0].empty() && !sides[1].empty() && sides[0] != sides[1]) keys.erase(key);
    }
    const auto shared = static_cast<double>(std::ranges::count_if(keys, IsShared));
    if (shared == 0 || shared < kLeastShared * std::ranges::min(counts)) return false;
    JoinShared(keys, MatchedBy::kName);
    for (const auto& key : keys) {
      if (IsShared(key)) shared_nodes_.insert(key.first);
    }
    return true;
  }

  // A quantiser renames a node that it rewrites, and keeps the name of what it makes.
  void ByTensor() {
    Keys keys;
    for (std::size_t i = 0; i < size(); ++i) {
      for (const SourceNode* node : At(i).nodes) {
        if (shared_nodes_.contains(node->name + '\0' + node->type)) continue;
        for (const std::string& tensor : node->outputs) keys[tensor][SideOf(i)].push_back(i);
      }
    }
    JoinShared(keys, MatchedBy::kTensor);
  }

  // What feeds only the end of a rewritten node is the rest of it: the ConvInteger and the Cast
  // before the Mul that now makes a Conv's output.
  void FollowRewrites() {
    for (std::size_t i = size(); i-- > 0;) {
      const Layer& layer = At(i);
      if (IsMatched(i) || layer.nodes.empty() || layer.after.empty()) continue;
      const std::size_t user = StartOf(i) + layer.after[0];
      const bool serves_one = std::ranges::all_of(layer.after, [&](std::size_t other) {
        return sets_.find_set(StartOf(i) + other) == sets_.find_set(user);
      });
      if (serves_one && How(user) == MatchedBy::kTensor && !IsNamedOnBothSides(At(user)))
        Join(i, user, MatchedBy::kTensor);
    }
  }

  bool IsNamedOnBothSides(const Layer& layer) const {
    return !layer.nodes.empty() && std::ranges::all_of(layer.nodes, [&](const SourceNode* node) {
      return shared_nodes_.contains(node->name + '\0' + node->type);
    });
  }

  // Pairs the heavy layers that are left and are alone on each side in having their key.
  void PairUnique(MatchedBy by, const auto& key_of) {
    Keys keys;
    for (std::size_t i = 0; i < size(); ++i) {
      if (IsMatched(i) || !IsHeavy(At(i))) continue;
      if (const std::string key = key_of(At(i)); !key.empty())
        keys[key + '\0' + std::string(At(i).family)][SideOf(i)].push_back(i);
    }
    for (const auto& [key, sides] : keys) {
      if (sides[0].size() == 1 && sides[1].size() == 1 &&
          WeightsAgree(At(sides[0][0]), At(sides[1][0])) != false)
        Join(sides[0][0], sides[1][0], by);
    }
  }

  void ByModule() {
    PairUnique(MatchedBy::kName, [](const Layer& layer) { return layer.module; });
  }

  // Of branches that the two graphs join in different orders, only one is paired in order. Shapes
  // are evidence only between models that are mostly the same.
  void ByWeights() {
    std::size_t heavy = 0;
    std::size_t left = 0;
    for (std::size_t i = 0; i < size(); ++i) {
      heavy += IsHeavy(At(i)) ? 1 : 0;
      left += IsHeavy(At(i)) && !IsMatched(i) ? 1 : 0;
    }
    if (2 * left > heavy) return;
    PairUnique(MatchedBy::kStructure,
               [](const Layer& layer) { return fmt::format("{}", fmt::join(layer.weights, "x")); });
  }

  // Pairs what is left in order, between the layers that are matched already.
  void ByStructure() {
    constexpr int kAnchor = 8;
    constexpr double kLeastPaired = 0.8;
    std::vector<std::size_t> sets(size());
    std::vector<bool> is_free(size());
    std::map<std::string_view, std::array<double, 2>> free_by_family;
    for (std::size_t i = 0; i < size(); ++i) {
      sets[i] = sets_.find_set(i);
      is_free[i] = !IsMatched(i) && !At(i).is_helper && At(i).family != "unknown";
      if (is_free[i] && At(i).op->link != Link::kInserted)
        ++free_by_family[At(i).family][SideOf(i)];
    }
    const auto has_flow = [](const std::vector<Layer>& side) {
      return std::ranges::any_of(side, [](const Layer& layer) { return layer.flow > 0; });
    };
    const bool by_flow = has_flow(a_) && has_flow(b_);
    const std::array orders = {OrderOf(a_, by_flow), OrderOf(b_, by_flow)};
    const auto score = [&](std::size_t in_a, std::size_t in_b) {
      const std::size_t i = orders[0][in_a];
      const std::size_t j = orders[1][in_b];
      if (sets[i] == sets[a_.size() + j]) return kAnchor;
      return is_free[i] && is_free[a_.size() + j] ? Likeness(a_[i], b_[j]) : 0;
    };
    auto pairs = AlignSequences(a_.size(), b_.size(), score);
    // Where one of several equal layers is missing, going from the end pairs them another way.
    std::vector<std::size_t> from_the_end(a_.size(), kNoLayer);
    for (const auto& [i, j] :
         AlignSequences(a_.size(), b_.size(), [&](std::size_t x, std::size_t y) {
           return score(a_.size() - 1 - x, b_.size() - 1 - y);
         })) {
      from_the_end[orders[0][a_.size() - 1 - i]] = orders[1][b_.size() - 1 - j];
    }
    for (auto& pair : pairs) pair = {orders[0][pair.first], orders[1][pair.second]};
    std::erase_if(pairs, [&](const auto& pair) { return !is_free[pair.first]; });
    // Unrelated models have layers of the same families too, but not in the same numbers and order.
    std::map<std::string_view, double> paired;
    for (const auto& [i, j] : pairs)
      paired[a_[i].family] += a_[i].op->link == Link::kInserted ? 0 : 1;
    for (const auto& [i, j] : pairs) {
      if (IsHeavy(a_[i]) && from_the_end[i] != j) continue;
      const double count = paired[a_[i].family];
      const double most = std::ranges::max(free_by_family[a_[i].family]);
      if (a_[i].op->link == Link::kInserted || count >= kLeastPaired * most ||
          (count > 1 && count + 1 == most)) {
        Join(i, a_.size() + j, MatchedBy::kStructure);
      }
    }
  }

  static int Likeness(const Layer& a, const Layer& b) {
    const bool inserted = a.op->link == Link::kInserted;
    if (a.family != b.family || inserted != (b.op->link == Link::kInserted)) return 0;
    if (a.type != b.type && (inserted || a.family == "other")) return 0;
    if (WeightsAgree(a, b) == false) return 0;
    return (IsHeavy(a) ? 4 : 1) + (a.type == b.type ? 1 : 0) +
           (!a.shape.empty() && a.shape == b.shape ? 1 : 0);
  }

  // The nearest layer that is no helper, going one way through helpers.
  std::size_t Served(std::size_t i, std::vector<std::size_t> Layer::* way) const {
    constexpr int kFurthest = 8;
    for (int step = 0; step < kFurthest && !(At(i).*way).empty(); ++step) {
      i = StartOf(i) + (At(i).*way).front();
      if (!At(i).is_helper) return i;
    }
    return kNoLayer;
  }

  // A helper mostly prepares an input. It finishes an output where it follows a layer directly and
  // dequantises it, or quantises it only for that to be undone, or is named for an output.
  bool FinishesOutput(std::size_t i) const {
    const Layer& layer = At(i);
    const auto is_helper = [&](const std::vector<std::size_t>& others) {
      return !others.empty() && At(StartOf(i) + others.front()).is_helper;
    };
    if (layer.op->name.starts_with("Reformatting"))
      return layer.op->name.find("for Output") != std::string::npos;
    if (layer.type.starts_with("Deq") || layer.type.starts_with("DEQ"))
      return !is_helper(layer.before);
    return is_helper(layer.after) && !layer.nodes.empty() && layer.type == "QuantizeLinear";
  }

  // Without links, the Mul that rescales X_quant's result is known by its name.
  void AttachRescaling() {
    std::map<std::pair<std::size_t, std::string_view>, std::size_t> places;
    for (std::size_t i = 0; i < size(); ++i) places[{SideOf(i), At(i).op->name}] = i;
    for (std::size_t i = 0; i < size(); ++i) {
      const std::string_view name = KernelRescaledBy(At(i).op->name);
      if (IsMatched(i) || name.empty()) continue;
      const auto kernel = places.find({SideOf(i), name});
      if (kernel != places.end()) Join(i, kernel->second, How(kernel->second));
    }
  }

  void AttachHelpers() {
    for (std::size_t i = 0; i < size(); ++i) {
      if (!At(i).is_helper || IsMatched(i)) continue;
      std::array served = {Served(i, &Layer::after), Served(i, &Layer::before)};
      if (FinishesOutput(i)) std::swap(served[0], served[1]);
      const std::size_t layer = served[0] != kNoLayer ? served[0] : served[1];
      if (layer != kNoLayer) Join(i, layer, How(layer));
    }
  }

  void ByFamily() {
    Keys keys;
    for (std::size_t i = 0; i < size(); ++i) {
      if (!IsMatched(i) && !At(i).is_helper)
        keys[std::string(At(i).family)][SideOf(i)].push_back(i);
    }
    JoinShared(keys, MatchedBy::kFamily);
  }

  const std::vector<Layer>& a_;
  const std::vector<Layer>& b_;
  boost::disjoint_sets_with_storage<> sets_;
  std::vector<MatchedBy> by_;  // Of each set, at its root.
  std::set<std::string> shared_nodes_;
};

}  // namespace

std::vector<Match> MatchLayers(const std::vector<Layer>& a, const std::vector<Layer>& b) {
  std::vector<Match> by_name = Matcher(a, b).Run(true);
  // An exporter that numbers its nodes gives the old names to other layers when one is added.
  if (std::ranges::none_of(by_name, [&](const Match& match) { return HasImpostor(match, a, b); }))
    return by_name;
  std::vector<Match> in_order = Matcher(a, b).Run(false);
  return CountTwins(in_order, a, b) > CountTwins(by_name, a, b) ? in_order : by_name;
}

}  // namespace opmeter
