#include "runner/inputs/values.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <random>

#include "runner/inputs/roles.h"
#include "tensor/elements.h"

namespace opmeter {
namespace {

constexpr double kSampleRate = 16000;
// Without a table to go by, ids stay within a small vocabulary, and fit in any integer type.
constexpr std::int64_t kSmallVocabulary = 100;

struct Recipe {
  std::string description;
  // From an element's position, and a random number in [0, 1).
  std::function<double(std::size_t position, double random)> value;
};

Recipe Constant(double value) {
  return {fmt::format("all {}", value), [value](std::size_t, double) { return value; }};
}

Recipe IntegersBelow(std::int64_t limit) {
  return {fmt::format("random integers below {}", limit), [limit](std::size_t, double random) {
            return std::floor(random * static_cast<double>(limit));
          }};
}

Recipe RecipeForData(const TensorSpec& spec, InputRole role, const ValueFacts& facts) {
  if (spec.type == ElementType::kBool) return Constant(0);
  if (facts.index_limit) {
    return IntegersBelow(IsInteger(spec.type)
                             ? std::min(*facts.index_limit, LargestInteger(spec.type))
                             : *facts.index_limit);
  }
  if (IsFloat(spec.type))
    return {"random in [0, 1)", [](std::size_t, double random) { return random; }};
  if (spec.type == ElementType::kUint8) return IntegersBelow(256);
  // A lone integer is a count or a size more often than an id, and 0 would often mean no work.
  return role == InputRole::kTokens ? IntegersBelow(kSmallVocabulary) : Constant(1);
}

Recipe RecipeFor(const TensorSpec& spec, const Shape& shape, const ValueFacts& facts) {
  const InputRole role = RoleOf(spec);
  switch (role) {
    case InputRole::kMask:
    case InputRole::kFactor:
      return Constant(1);
    case InputRole::kPaddingMask:
    case InputRole::kSegments:
    case InputRole::kState:
      return Constant(0);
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
    case InputRole::kTokens:
      break;
  }
  return RecipeForData(spec, role, facts);
}

}  // namespace

SourcedTensor GenerateInput(const TensorSpec& spec, const Shape& shape, const ValueFacts& facts) {
  Tensor tensor{spec.name, spec.type, shape};
  const std::size_t count = ByteSize(ElementType::kUint8, shape).value_or(0);
  if (spec.type == ElementType::kString) {
    tensor.strings.assign(count, "some words");
    return {std::move(tensor), "fixed text"};
  }
  Recipe recipe = RecipeFor(spec, shape, facts);
  // The standard fixes this engine's numbers, and not those of its distributions.
  std::mt19937_64 engine(facts.seed);
  tensor.bytes.resize(count * SizeOf(spec.type));
  for (std::size_t i = 0; i < count; ++i) {
    SetElement(tensor, i, recipe.value(i, static_cast<double>(engine() >> 40) * 0x1p-24));
  }
  return {std::move(tensor), std::move(recipe.description)};
}

}  // namespace opmeter
