// Activations that an exporter has spelt out in arithmetic.

#include <algorithm>
#include <numbers>

#include "core/profile/words.h"
#include "runtimes/onnxruntime/desk/patterns/match.h"

namespace opmeter::onnx::patterns {
namespace {

constexpr double kCubic = 0.044715;
constexpr double kRootOfTwoOverPi = std::numbers::sqrt2 * std::numbers::inv_sqrtpi;

// The root as `coefficient * gate * other`, or with `gate` dividing. `other` may be empty.
struct Gated {
  double coefficient;
  Factor gate;
  Name other;
};

// Gives `read` each way to see the root as that.
Build MatchGated(Match& match, auto read) {
  if (!IsIn(" Mul Div Reciprocal ", match.root.type())) return {};
  const auto [coefficient, factors] = match.ProductOf(match.root);
  for (std::size_t i = 0; factors.size() <= 2 && i < factors.size(); ++i) {
    const Factor other = factors.size() == 2 ? factors[1 - i] : Factor();
    if (other.divides) continue;
    const Gated gated{coefficient, factors[i], other.tensor};
    if (Build build = match.Try([&] { return read(gated); })) return build;
  }
  return {};
}

// The tensor of which this one is that polynomial. Empty if there is none.
Name ArgumentOf(Match& match, Name tensor, const Polynomial& wanted) {
  for (const Name x : match.Ancestors(tensor)) {
    const auto fits = [&] {
      const std::optional<Polynomial> found = match.PolynomialOf(tensor, x);
      return found && match.IsNear(*found, wanted);
    };
    if (match.Try(fits)) return x;
  }
  return {};
}

struct Clamp {
  Name tensor;
  std::optional<double> low;
  std::optional<double> high;
};

Clamp ClampOf(Match& match, Name tensor) {
  if (const Node* clip = match.Take(tensor, " Clip ")) {
    const auto bound = [&](const char* name, int place) {
      const stored::Attribute* const given = AttributeOf(*clip, name);
      return given == nullptr ? match.Scalar(InputOf(*clip, place)) : given->number();
    };
    return {InputOf(*clip, 0), bound("min", 1), bound("max", 2)};
  }
  Clamp clamp{tensor};
  for (int step = 0; step < 2; ++step) {
    const Node* const node = match.Take(clamp.tensor, " Relu Max Min ");
    if (node == nullptr || node->inputs_size() > 2) return {};
    const int place = match.Scalar(InputOf(*node, 0)) ? 1 : 0;
    clamp.tensor = InputOf(*node, place);
    (node->type() == "Min" ? clamp.high : clamp.low) =
        node->type() == "Relu" ? 0 : match.Scalar(InputOf(*node, 1 - place));
  }
  return clamp;
}

// ONNX Runtime fuses these two spellings as it loads the model.
void SpellGelu(Builder& out, Name x, bool uses_tanh, int type) {
  const auto with = [&](const char* operation, Name tensor, double value) {
    return out.Add(operation, {tensor, out.Scalar(value, type)});
  };
  if (!uses_tanh) {
    const std::string erf = out.Add("Erf", {with("Div", x, std::numbers::sqrt2)});
    with("Mul", out.Add("Mul", {x, with("Add", erf, 1)}), 0.5);
    return;
  }
  const std::string inner = out.Add("Add", {x, with("Mul", with("Pow", x, 3), kCubic)});
  const std::string gate = with("Add", out.Add("Tanh", {with("Mul", inner, kRootOfTwoOverPi)}), 1);
  out.Add("Mul", {with("Mul", x, 0.5), gate});
}

}  // namespace

// y * clamp(x + 3, 0, 6) / 6, where y is usually x, and may be absent.
Build MatchHardSwish(Match& match) {
  return MatchGated(match, [&](const Gated& gated) -> Build {
    const auto [tensor, low, high] = ClampOf(match, gated.gate.tensor);
    if (gated.gate.divides || low != 0 || !high || !match.IsNear(gated.coefficient * *high, 1))
      return {};
    const Name x = ArgumentOf(match, tensor, {*high / 2, *high / 6});
    if (x.empty()) return {};
    // The runtime has no kernel for HardSwish, and fuses HardSigmoid into a convolution.
    return [x, other = gated.other](Builder& out) {
      const std::string gate = out.Add("HardSigmoid", {x});
      out.SetNumber("alpha", 1.0 / 6);
      out.SetNumber("beta", 0.5);
      if (!other.empty()) out.Add("Mul", {other, gate});
    };
  });
}

// y / (1 + exp(-x)), likewise.
Build MatchSilu(Match& match) {
  return MatchGated(match, [&](const Gated& gated) -> Build {
    if (!gated.gate.divides || !match.IsNear(gated.coefficient, 1)) return {};
    const Node* const exp = match.Take(ArgumentOf(match, gated.gate.tensor, {1, 1}), " Exp ");
    const Name x = exp == nullptr ? Name() : ArgumentOf(match, InputOf(*exp, 0), {0, -1});
    if (x.empty()) return {};
    return [x, other = gated.other](Builder& out) {
      const std::string gate = out.Add("Sigmoid", {x});
      if (!other.empty()) out.Add("Mul", {other, gate});
    };
  });
}

// x * (1 + f(x)) / 2. Both of the functions are odd, so JAX's 1 - erf(-x) is the same.
Build MatchGelu(Match& match) {
  return MatchGated(match, [&](const Gated& gated) -> Build {
    const Name x = gated.other;
    const double half = 0.5 / gated.coefficient;
    if (gated.gate.divides || x.empty()) return {};
    double sign = 1;
    Name result = ArgumentOf(match, gated.gate.tensor, {half, half});
    if (result.empty()) result = ArgumentOf(match, gated.gate.tensor, {half, (sign = -1) * half});
    const Node* const function = match.Take(result, " Erf Tanh ");
    if (function == nullptr) return {};
    const bool uses_tanh = function->type() == "Tanh";
    const double slope = sign * (uses_tanh ? kRootOfTwoOverPi : 1 / std::numbers::sqrt2);
    const std::optional<Polynomial> inner = match.PolynomialOf(InputOf(*function, 0), x);
    if (!inner || !match.IsNear(*inner, {0, slope, 0, uses_tanh ? slope * kCubic : 0})) return {};
    return [x, uses_tanh, type = match.type(), opset = match.view.opset()](Builder& out) {
      if (opset < kOpsetOfGelu) return SpellGelu(out, x, uses_tanh, type);
      out.Add("Gelu", {x});
      if (uses_tanh) out.SetText("approximate", "tanh");
    };
  });
}

}  // namespace opmeter::onnx::patterns
