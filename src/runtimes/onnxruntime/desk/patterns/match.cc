#include "runtimes/onnxruntime/desk/patterns/match.h"

#include <algorithm>
#include <cmath>

#include "core/profile/words.h"

namespace opmeter::onnx::patterns {
namespace {

// No spelling is longer, and this bounds the work on a hostile graph.
constexpr int kDeepest = 6;

std::optional<Polynomial> Times(const Polynomial& a, const Polynomial& b) {
  Polynomial product{};
  for (std::size_t i = 0; i < a.size(); ++i) {
    for (std::size_t k = 0; k < b.size(); ++k) {
      if (a[i] == 0 || b[k] == 0) continue;
      if (i + k >= product.size()) return std::nullopt;
      product[i + k] += a[i] * b[k];
    }
  }
  return product;
}

std::optional<Polynomial> Combine(std::string_view type, Polynomial a, const Polynomial& b) {
  if (type == "Mul") return Times(a, b);
  if (type == "Add" || type == "Sub") {
    for (std::size_t i = 0; i < a.size(); ++i) a[i] += type == "Add" ? b[i] : -b[i];
    return a;
  }
  if (b != Polynomial{b[0]}) return std::nullopt;
  if (type == "Div") return Times(a, {1 / b[0]});
  const std::optional<Polynomial> square = Times(a, a);
  if (b[0] == 3 && square) return Times(a, *square);
  return b[0] == 2 ? square : std::nullopt;
}

}  // namespace

const Node* Match::Take(Name tensor, std::string_view types) {
  const Node* const node = view.Producer(tensor, types);
  if (node != nullptr) nodes.insert(node);
  return node;
}

std::optional<double> Match::Scalar(Name tensor) {
  const int own = view.FactsOf(tensor).type;
  const std::optional<double> value =
      own == kFloat || own == kHalf ? view.Scalar(tensor) : std::nullopt;
  if (value) type_ = own;
  return value;
}

bool Match::IsNear(double value, double wanted) const {
  return std::abs(value - wanted) <= (type_ == kHalf ? 2e-3 : 1e-5) * std::abs(wanted);
}

bool Match::IsNear(const Polynomial& values, const Polynomial& wanted) const {
  return std::ranges::equal(values, wanted, [&](double a, double b) { return IsNear(a, b); });
}

void Match::AddFactors(const Node& node, bool divides, int depth, Product& product) {
  for (int place = 0; place < node.inputs_size(); ++place) {
    const Name input = view.Input(node, place);
    const bool is_divisor = node.type() == "Reciprocal" || (node.type() == "Div" && place == 1);
    if (const std::optional<double> value = Scalar(input)) {
      product.coefficient *= divides == is_divisor ? *value : 1 / *value;
    } else if (const Node* inner = depth < kDeepest && view.CountUses(input) == 1
                                       ? Take(input, " Mul Div Reciprocal ")
                                       : nullptr) {
      AddFactors(*inner, divides != is_divisor, depth + 1, product);
    } else {
      product.factors.push_back({input, divides != is_divisor});
    }
  }
}

Product Match::ProductOf(const Node& node) {
  Product product;
  AddFactors(node, false, 0, product);
  return product;
}

std::optional<Polynomial> Match::PolynomialOf(Name tensor, Name x, int depth) {
  if (view.Source(tensor) == x) return Polynomial{0, 1};
  if (const std::optional<double> value = Scalar(tensor)) return Polynomial{*value};
  const Node* const node = depth < kDeepest ? Take(tensor, " Add Sub Mul Div Pow Neg ") : nullptr;
  if (node == nullptr) return std::nullopt;
  const std::optional<Polynomial> a = PolynomialOf(InputOf(*node, 0), x, depth + 1);
  if (!a) return std::nullopt;
  if (node->type() == "Neg") return Times(*a, {-1});
  // An exponent may be an integer.
  const std::optional<double> power =
      node->type() == "Pow" ? view.Scalar(InputOf(*node, 1)) : std::nullopt;
  const std::optional<Polynomial> b =
      power ? Polynomial{*power} : PolynomialOf(InputOf(*node, 1), x, depth + 1);
  return b ? Combine(node->type(), *a, *b) : std::nullopt;
}

std::vector<Name> Match::Ancestors(Name tensor) const {
  std::vector<Name> all = {view.Source(tensor)};
  while (const Node* node = view.Producer(all.back(), " Add Sub Mul Div Neg ")) {
    if (std::ssize(all) == kDeepest) break;
    all.push_back(view.Input(*node, view.Scalar(InputOf(*node, 0)) ? 1 : 0));
  }
  return all;
}

bool Match::MayAddAxes() const {
  return std::ranges::any_of(nodes, [&](const Node* node) {
    int constant = 0;
    int other = 0;
    for (const std::string& input : node->inputs()) {
      const Facts facts = view.FactsOf(input);
      int& rank = view.ConstantOf(input) != nullptr ? constant : other;
      // A tensor of unknown rank is taken to be no scalar.
      rank = std::max({rank, facts.rank < 0 ? 1 : facts.rank, facts.least_rank});
    }
    return IsIn(" Add Sub Mul Div Pow Max Min Equal ", node->type()) && constant > other;
  });
}

bool Match::IsClosed() const {
  std::unordered_map<Name, int> uses;
  for (const Node* node : nodes) {
    for (const std::string& input : node->inputs()) ++uses[view.Source(input)];
  }
  return std::ranges::all_of(nodes, [&](const Node* node) {
    return node == &root || uses[node->outputs(0)] == view.CountUses(node->outputs(0));
  });
}

}  // namespace opmeter::onnx::patterns
