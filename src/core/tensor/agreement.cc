#include "core/tensor/agreement.h"

#include <algorithm>
#include <boost/algorithm/string/predicate.hpp>
#include <cmath>
#include <numeric>

#include "core/tensor/elements.h"

namespace opmeter {
namespace {

constexpr std::size_t kNear = 5;

// Element `row / stride * stride * classes + row % stride` is the first score of a row.
struct ScoreLayout {
  std::size_t rows = 0;
  std::size_t classes = 0;
  std::size_t stride = 1;

  std::size_t At(std::size_t row, std::size_t choice) const {
    return (row / stride * classes + choice) * stride + row % stride;
  }
};

bool Mentions(const std::string& name, std::initializer_list<const char*> words) {
  const std::string last = name.substr(name.find_last_of('/') + 1);
  return std::ranges::any_of(words, [&](const char* word) { return boost::icontains(last, word); });
}

bool AreProbabilities(const Tensor& tensor, const ScoreLayout& layout) {
  for (std::size_t row = 0; row < layout.rows; ++row) {
    double sum = 0;
    for (std::size_t i = 0; i < layout.classes; ++i) {
      const double value = GetElement(tensor, layout.At(row, i));
      if (value < 0) return false;
      sum += value;
    }
    if (!(std::abs(sum - 1) < 0.01)) return false;
  }
  return true;
}

std::optional<ScoreLayout> LayoutOfScores(const Tensor& tensor, std::size_t count) {
  const Shape& shape = tensor.shape;
  if (shape.empty()) return std::nullopt;
  // An image has its classes as its channels, which come first or last, and are fewer than a side.
  const bool is_planar =
      shape.size() == 4 && (shape[2] * shape[3] == 1 || (shape[1] < shape[3] && shape[2] > 1));
  ScoreLayout layout{.classes = static_cast<std::size_t>(is_planar ? shape[1] : shape.back())};
  if (layout.classes < 2) return std::nullopt;
  layout.rows = count / layout.classes;
  layout.stride = is_planar ? shape[2] * shape[3] : 1;
  const bool is_other = Mentions(tensor.name, {"embed", "hidden", "feat", "pool", "vector", "box",
                                               "state", "present", "audio", "wav", "landmark"});
  const bool is_flat = shape.size() <= 2 || (is_planar && layout.stride == 1);
  if (Mentions(tensor.name, {"logit", "prob", "score", "class"}) || (is_flat && !is_other) ||
      AreProbabilities(tensor, layout))
    return layout;
  return std::nullopt;
}

void AddLabels(const Tensor& a, const Tensor& b, std::size_t count, Agreement& agreement) {
  double same = 0;
  for (std::size_t i = 0; i < count; ++i) same += GetElement(a, i) == GetElement(b, i) ? 1 : 0;
  agreement.samples += 1;
  agreement.same += same / static_cast<double>(count);
}

void AddLeads(const std::vector<double>& a, const std::vector<double>& b, Agreement& agreement) {
  std::vector<std::size_t> best(std::min(kNear, a.size()));
  const auto score = [&](std::size_t i) { return std::isnan(a[i]) ? -INFINITY : a[i]; };
  std::vector<std::size_t> all(a.size());
  std::iota(all.begin(), all.end(), 0);
  std::ranges::partial_sort_copy(all, best, std::greater(), score, score);
  for (const std::size_t other : best) {
    const double lead = a[best[0]] - a[other];
    const double change = b[best[0]] - b[other] - lead;
    if (!std::isfinite(change)) continue;
    agreement.leads += lead * lead;
    agreement.drift += change * change;
  }
}

void AddScores(const Tensor& a, const Tensor& b, const ScoreLayout& layout, Agreement& agreement) {
  double same = 0;
  double near = 0;
  std::vector<double> first(layout.classes);
  std::vector<double> second(layout.classes);
  for (std::size_t row = 0; row < layout.rows; ++row) {
    for (std::size_t i = 0; i < layout.classes; ++i) {
      first[i] = GetElement(a, layout.At(row, i));
      second[i] = GetElement(b, layout.At(row, i));
    }
    // As argmax does, a tie goes to the first.
    const auto chosen = second.begin() + (std::ranges::max_element(first) - first.begin());
    const auto ahead =
        std::count_if(second.begin(), chosen, [&](double one) { return !(one < *chosen); }) +
        std::count_if(chosen + 1, second.end(), [&](double one) { return !(one <= *chosen); });
    AddLeads(first, second, agreement);
    same += ahead == 0 ? 1 : 0;
    near += std::cmp_less(ahead, kNear) ? 1 : 0;
  }
  agreement.samples += 1;
  agreement.same += same / static_cast<double>(layout.rows);
  agreement.near += near / static_cast<double>(layout.rows);
  agreement.has_over_five |= layout.classes > kNear;
}

}  // namespace

void AddAgreement(const Tensor& a, const Tensor& b, std::optional<Agreement>& agreement) {
  const std::size_t count = ElementCount(a.shape).value_or(0);
  if (count == 0) return;
  const std::optional<ScoreLayout> layout =
      IsFloat(a.type) ? LayoutOfScores(a, count) : std::nullopt;
  // Narrow integers are more often pixels, or quantised values.
  const bool is_label = a.type == ElementType::kInt32 || a.type == ElementType::kInt64 ||
                        a.type == ElementType::kBool;
  if (!layout && !is_label) return;
  Agreement& sums = agreement ? *agreement : agreement.emplace();
  layout ? AddScores(a, b, *layout, sums) : AddLabels(a, b, count, sums);
}

}  // namespace opmeter
