#include "measure/inputs/values.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <functional>
#include <random>
#include <ranges>

#include "core/tensor/elements.h"
#include "measure/inputs/roles.h"

namespace opmeter {
namespace {

constexpr double kSampleRate = 16000;
// Without a table to go by, ids stay within a small vocabulary, and fit in any integer type.
constexpr std::int64_t kSmallVocabulary = 100;

struct ValueRule {
  std::string description;
  // From an element's position, and a random number in [0, 1).
  std::function<double(std::size_t position, double random)> value;
  bool is_random = false;
};

ValueRule Constant(double value) {
  return {fmt::format("all {}", value), [value](std::size_t, double) { return value; }};
}

ValueRule IntegersBelow(std::int64_t limit) {
  return {fmt::format("random integers below {}", limit),
          [limit](std::size_t, double random) {
            return std::floor(random * static_cast<double>(limit));
          },
          true};
}

// Beside an image, two sizes that decide a shape are its height and width, and four are its shape.
// Floats that are not called sizes are more likely factors.
Shape SizesOfImage(const TensorSpec& spec, const Shape& shape, const ValueFacts& facts) {
  const Shape& image = facts.image;
  if (!facts.decides_work || image.empty() || shape.empty() || shape.size() > 2 ||
      (!IsInteger(spec.type) && spec.name.find("size") == std::string::npos))
    return {};
  if (shape == Shape{4}) return image;
  const auto height = image.begin() + (image[3] <= 4 ? 1 : 2);
  return shape.back() == 2 ? Shape(height, height + 2) : Shape();
}

ValueRule RuleForData(const TensorSpec& spec, const Shape& shape, InputRole role,
                      const ValueFacts& facts) {
  if (spec.type == ElementType::kBool) return Constant(0);
  if (const Shape sizes = SizesOfImage(spec, shape, facts); !sizes.empty()) {
    return {"the image's size", [sizes](std::size_t position, double) {
              return static_cast<double>(sizes[position % sizes.size()]);
            }};
  }
  if (facts.decides_work && shape.size() <= 1 && !facts.index_limit &&
      ElementCount(shape) <= kMostTypedValues) {
    return Constant(IsFloat(spec.type) && role == InputRole::kThreshold ? 0.5 : 1);
  }
  if (facts.zero_ids && (facts.index_limit || IsInteger(spec.type))) return Constant(0);
  if (facts.index_limit) {
    return IntegersBelow(IsInteger(spec.type)
                             ? std::min(*facts.index_limit, LargestInteger(spec.type))
                             : *facts.index_limit);
  }
  if (IsFloat(spec.type))
    return {"random in [0, 1)", [](std::size_t, double random) { return random; }, true};
  if (spec.type == ElementType::kUint8) return IntegersBelow(256);
  // A lone integer is a count or a size more often than an id, and 0 would often mean no work.
  return role == InputRole::kTokens ? IntegersBelow(kSmallVocabulary) : Constant(1);
}

ValueRule RuleFor(const TensorSpec& spec, const Shape& shape, const ValueFacts& facts) {
  const InputRole role = RoleOf(spec);
  switch (role) {
    case InputRole::kMask:
    case InputRole::kFactor:
      return Constant(1);
    case InputRole::kPaddingMask:
    case InputRole::kSegments:
    case InputRole::kState:
      return Constant(0);
    case InputRole::kCacheSwitch:
      return Constant(facts.has_past ? 1 : 0);
    case InputRole::kSampleRate:
      return Constant(kSampleRate);
    case InputRole::kLengths:
      return Constant(static_cast<double>(facts.sequence_length));
    case InputRole::kPositions: {
      const auto length = static_cast<std::size_t>(shape.empty() ? 1 : shape.back());
      return {"positions from 0", [length](std::size_t position, double) {
                return static_cast<double>(position % length);
              }};
    }
    case InputRole::kAudio:
    case InputRole::kData:
    case InputRole::kThreshold:
    case InputRole::kTokens:
      break;
  }
  return RuleForData(spec, shape, role, facts);
}

std::optional<double> ParseValue(std::string_view text) {
  if (text == "true" || text == "True") return 1;
  if (text == "false" || text == "False") return 0;
  double value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  return error == std::errc() && end == text.data() + text.size() ? std::optional(value)
                                                                  : std::nullopt;
}

}  // namespace

SourcedTensor GenerateInput(const TensorSpec& spec, const Shape& shape, const ValueFacts& facts) {
  Tensor tensor{spec.name, spec.type, shape};
  const std::size_t count = ElementCount(shape).value_or(0);
  if (spec.type == ElementType::kString) {
    tensor.strings.assign(count, "some words");
    return {std::move(tensor), "fixed text"};
  }
  ValueRule rule = RuleFor(spec, shape, facts);
  // The standard fixes this engine's numbers, and not those of its distributions.
  std::mt19937_64 engine(facts.seed);
  tensor.bytes.resize(count * SizeOf(spec.type));
  for (std::size_t i = 0; i < count; ++i) {
    SetElement(tensor, i, rule.value(i, static_cast<double>(engine() >> 40) * 0x1p-24));
  }
  return {std::move(tensor), std::move(rule.description), rule.is_random};
}

std::int64_t CountValues(const TensorSpec& spec, std::string_view text) {
  return spec.type == ElementType::kString ? 1 : 1 + std::ranges::count(text, ',');
}

Result<SourcedTensor> ParseInput(const TensorSpec& spec, const Shape& shape,
                                 std::string_view text) {
  SourcedTensor input{{spec.name, spec.type, shape}, "--value"};
  Tensor& tensor = input.tensor;
  const std::size_t count = ElementCount(shape).value_or(0);
  if (spec.type == ElementType::kString) {
    tensor.strings.assign(count, std::string(text));
    return input;
  }
  std::vector<double> values;
  for (const auto part : std::views::split(text, ',')) {
    const std::string_view word(part.begin(), part.end());
    const std::optional<double> value = ParseValue(word);
    if (!value) return BadInput(fmt::format("\"{}\" is not a number, true or false", word));
    values.push_back(*value);
  }
  if (values.size() != 1 && values.size() != count) {
    return BadInput(fmt::format("the input's shape is {}, which takes {} values or one, not {}",
                                FormatShape(shape), count, values.size()));
  }
  tensor.bytes.resize(count * SizeOf(spec.type));
  for (std::size_t i = 0; i < count; ++i) {
    const double value = values[i % values.size()];
    if (!SetExactly(tensor, i, value))
      return BadInput(
          fmt::format("the input is {}, which cannot hold {}", NameOf(spec.type), value));
  }
  return input;
}

std::string FormatValues(const Tensor& tensor) {
  std::vector<std::string> words;
  for (std::size_t i = 0; i < tensor.bytes.size() / SizeOf(tensor.type); ++i) {
    const double value = GetElement(tensor, i);
    words.push_back(tensor.type == ElementType::kBool ? fmt::format("{}", value != 0)
                                                      : fmt::format("{:.9g}", value));
  }
  return fmt::format("{}", fmt::join(words, ","));
}

}  // namespace opmeter
