#include "core/tensor/difference.h"

#include <algorithm>
#include <cmath>

#include "core/tensor/elements.h"

namespace opmeter {
namespace {

std::size_t CountOf(const Tensor& tensor) { return ElementCount(tensor.shape).value_or(0); }

Shape Squeezed(Shape shape) {
  std::erase(shape, 1);
  return shape;
}

// A sum's rounding error follows the size of its terms, and not that of its result. So a small
// element may be off by as much as a usual one. A few huge elements, such as a mask's, excuse none.
bool DifferByRounding(const Tensor& a, const Tensor& b) {
  if (a.type == b.type && a.bytes == b.bytes) return true;
  const auto tolerance_of = [](ElementType type) {
    using enum ElementType;
    return type == kBfloat16 ? 5e-2 : type == kFloat16 ? 1e-2 : IsFloat(type) ? 1e-4 : 0;
  };
  const double tolerance = std::min(tolerance_of(a.type), tolerance_of(b.type));
  std::vector<double> sizes;
  bool has_negative = false;
  for (std::size_t i = 0, count = CountOf(a); i < count; ++i) {
    const double x = GetElement(a, i);
    has_negative |= x < 0;
    if (std::isfinite(x) && x != 0) sizes.push_back(std::abs(x));
  }
  double usual = 0;
  if (!sizes.empty()) {
    const auto middle = sizes.begin() + (std::ssize(sizes) - 1) / 2;
    std::ranges::nth_element(sizes, middle);
    constexpr double kOfMask = 1e4;
    // A probability near 0 has the rounding of its far larger logit, and of the sigmoid's kernel.
    constexpr double kOfProbability = 0.1;
    usual = std::max(*middle < kOfMask ? *middle : 0,
                     std::clamp(std::ranges::max(sizes), has_negative ? 0 : kOfProbability, 1.0));
  }
  for (std::size_t i = 0, count = CountOf(a); i < count; ++i) {
    const double x = GetElement(a, i);
    if (std::abs(x - GetElement(b, i)) > tolerance * (std::abs(x) + usual)) return false;
  }
  return true;
}

void Measure(const Tensor& a, const Tensor& b, OutputDifference& difference) {
  difference.is_rounding = difference.is_rounding && DifferByRounding(a, b);
  Noise own;
  own.Add(a, b);
  difference.noise = {difference.noise.signal + own.signal, difference.noise.error + own.error};
  difference.largest_distance = std::max(difference.largest_distance, own.share() / 2);
  AddAgreement(a, b, difference.agreement);
  double product = 0;
  double a_squared = 0;
  double b_squared = 0;
  bool has_numbers = CountOf(a) == 0;
  for (std::size_t i = 0, count = CountOf(a); i < count; ++i) {
    const double x = GetElement(a, i);
    const double y = GetElement(b, i);
    if (!std::isfinite(x) || !std::isfinite(y)) {
      if (x != y && !(std::isnan(x) && std::isnan(y)))
        difference.problem = "NaN or infinity on one side";
      continue;
    }
    difference.largest_error = std::max(difference.largest_error, std::abs(x - y));
    has_numbers = true;
    product += x * y;
    a_squared += x * x;
    b_squared += y * y;
  }
  if (!has_numbers && difference.problem.empty())
    difference.problem = "only NaN or infinity, on both sides";
  const double lengths = std::sqrt(a_squared) * std::sqrt(b_squared);
  const double cosine = lengths > 0 ? product / lengths : a_squared == b_squared ? 1 : 0;
  difference.least_cosine = std::min(difference.least_cosine, cosine);
}

void Compare(const Tensor& a, const Tensor& b, OutputDifference& difference) {
  if (CountOf(a) > 0) ++difference.filled;
  if (a.type == ElementType::kString || b.type == ElementType::kString) {
    if (a.type != b.type || a.strings != b.strings) difference.problem = "different text";
  } else if (IsFloat(a.type) != IsFloat(b.type)) {
    difference.problem =
        "types " + std::string(NameOf(a.type)) + " and " + std::string(NameOf(b.type));
  } else if (Squeezed(a.shape) == Squeezed(b.shape)) {
    Measure(a, b, difference);
  } else if (const std::optional<Tensor> moved = WithChannelsMoved(b, a.shape)) {
    Measure(a, *moved, difference);
  } else {
    difference.problem = "shapes " + FormatShape(a.shape) + " and " + FormatShape(b.shape);
  }
}

const Tensor* Counterpart(const Tensor& tensor, const std::vector<Tensor>& own,
                          const std::vector<Tensor>& others) {
  const auto named = std::ranges::find(others, tensor.name, &Tensor::name);
  if (named != others.end()) return &*named;
  const auto alike = [&](const std::vector<Tensor>& side, const std::vector<Tensor>& across) {
    std::vector<const Tensor*> found;
    for (const Tensor& one : side) {
      if (CountOf(one) == CountOf(tensor) &&
          std::ranges::count(across, one.name, &Tensor::name) == 0)
        found.push_back(&one);
    }
    return found;
  };
  const std::vector<const Tensor*> found = alike(others, own);
  return found.size() == 1 && alike(own, others).size() == 1 ? found[0] : nullptr;
}

void Note(std::vector<std::string>& names, const std::string& name) {
  if (std::ranges::count(names, name) == 0) names.push_back(name);
}

std::vector<double> LogProbabilities(const Tensor& logits) {
  std::vector<double> values(CountOf(logits));
  for (std::size_t i = 0; i < values.size(); ++i) values[i] = GetElement(logits, i);
  const double most = std::ranges::max(values);
  double sum = 0;
  for (const double value : values) sum += std::exp(value - most);
  const double offset = most + std::log(sum);
  for (double& value : values) value -= offset;
  return values;
}

}  // namespace

double Divergence(const Tensor& a, const Tensor& b) {
  const std::vector<double> p = LogProbabilities(a);
  const std::vector<double> q = LogProbabilities(b);
  double divergence = 0;
  for (std::size_t i = 0; i < p.size(); ++i) {
    if (std::isfinite(p[i])) divergence += std::exp(p[i]) * (p[i] - q[i]);
  }
  return std::max(divergence, 0.0);
}

void Noise::Add(const Tensor& a, const Tensor& b) {
  for (std::size_t i = 0, count = CountOf(a); i < count; ++i) {
    const double x = GetElement(a, i);
    const double y = GetElement(b, i);
    if (!std::isfinite(x) || !std::isfinite(y)) continue;
    signal += x * x;
    error += (x - y) * (x - y);
  }
}

std::optional<Tensor> WithChannelsMoved(const Tensor& tensor, const Shape& shape) {
  const Shape& from = tensor.shape;
  if (from.size() != 4 || tensor.type == ElementType::kString) return std::nullopt;
  // Either way it is one transposition for each image.
  std::int64_t rows = 0;
  if (shape == Shape{from[0], from[2], from[3], from[1]}) rows = from[1];
  if (shape == Shape{from[0], from[3], from[1], from[2]}) rows = from[1] * from[2];
  if (rows == 0) return std::nullopt;
  const std::int64_t image = from[1] * from[2] * from[3];
  const std::size_t size = SizeOf(tensor.type);
  Tensor moved{tensor.name, tensor.type, shape, tensor.bytes};
  for (std::int64_t i = 0; i < from[0] * image; ++i) {
    const std::int64_t columns = image / rows;
    const std::int64_t place = i / image * image + i % columns * rows + i % image / columns;
    tensor.bytes.copy(&moved.bytes[place * size], size, i * size);
  }
  return moved;
}

void OutputDifferences::Add(const std::vector<Tensor>& a, const std::vector<Tensor>& b) {
  for (const Tensor& tensor : a) {
    const Tensor* other = Counterpart(tensor, a, b);
    if (other == nullptr) {
      Note(only_a, tensor.name);
      continue;
    }
    auto difference = std::ranges::find(shared, tensor.name, &OutputDifference::name);
    if (difference == shared.end()) difference = shared.insert(difference, {tensor.name});
    Compare(tensor, *other, *difference);
  }
  for (const Tensor& tensor : b) {
    if (Counterpart(tensor, b, a) == nullptr) Note(only_b, tensor.name);
  }
}

bool OutputDifferences::AreEqual() const {
  return !shared.empty() && only_a.empty() && only_b.empty() &&
         std::ranges::all_of(shared, [](const OutputDifference& one) {
           return one.problem.empty() && one.is_rounding;
         });
}

}  // namespace opmeter
