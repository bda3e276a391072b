#include "measure/inputs/shapes.h"

#include <fmt/format.h>

#include <algorithm>
#include <boost/algorithm/string/replace.hpp>
#include <cctype>
#include <set>

#include "measure/inputs/roles.h"

namespace opmeter {
namespace {

constexpr std::int64_t kSequenceLength = 128;
constexpr std::int64_t kAudioSamples = 16000;  // One second.
constexpr std::int64_t kImageSide = 224;       // A multiple of 32, as most detectors need.
constexpr std::int64_t kChannels = 3;
constexpr std::int64_t kHeadWidth = 64;

Status CheckShape(const TensorSpec& spec, const Shape& shape) {
  if (spec.Takes(shape)) return {};
  return BadInput(fmt::format("input {} has the shape {}, which {} does not fit", spec.name,
                              FormatDimensions(spec.dimensions), FormatShape(shape)));
}

Status CheckDimensionNames(const std::vector<TensorSpec>& specs, const InputRequest& request) {
  std::set<std::string_view> names;
  for (const TensorSpec& spec : specs) {
    for (const Dimension& dimension : spec.dimensions) {
      if (!dimension.size && IsNamed(dimension)) names.insert(dimension.name);
    }
  }
  for (const auto& [name, size] : request.dimensions) {
    if (names.contains(name)) continue;
    if (names.empty()) {
      return BadInput(
          fmt::format("--dim {}: the model names no dynamic dimension; use --shape", name));
    }
    return BadInput(fmt::format("--dim {}: the model's dynamic dimensions are {}", name,
                                fmt::join(names, ", ")));
  }
  return {};
}

class Chooser {
 public:
  explicit Chooser(const InputRequest& request) : request_(request), named_(request.dimensions) {}

  // Takes note of the sizes that were given for this input.
  Status Learn(const TensorSpec& spec) {
    const auto given = request_.shapes.find(spec.name);
    for (std::size_t axis = 0; axis < spec.dimensions.size(); ++axis) {
      const Dimension& dimension = spec.dimensions[axis];
      if (dimension.size) continue;
      const auto flag = request_.dimensions.find(dimension.name);
      if (given != request_.shapes.end()) {
        const std::int64_t size = given->second[axis];
        if (flag != request_.dimensions.end() && flag->second != size) {
          return BadInput(fmt::format("--dim {}={} disagrees with input {}, which is {}",
                                      flag->first, flag->second, spec.name,
                                      FormatShape(given->second)));
        }
        if (IsNamed(dimension)) named_.emplace(dimension.name, size);
        by_role_.emplace(RoleOf(spec, axis), size);
      } else if (flag != request_.dimensions.end()) {
        by_role_.emplace(RoleOf(spec, axis), flag->second);
      }
    }
    return {};
  }

  Shape Choose(const TensorSpec& spec) {
    if (const auto given = request_.shapes.find(spec.name); given != request_.shapes.end()) {
      return given->second;
    }
    Shape shape;
    bool needs_shape_flag = false;
    for (std::size_t axis = 0; axis < spec.dimensions.size(); ++axis) {
      const Dimension& dimension = spec.dimensions[axis];
      if (dimension.size) {
        shape.push_back(*dimension.size);
      } else if (!IsNamed(dimension)) {
        shape.push_back(Guess(spec, RoleOf(spec, axis)));
        needs_shape_flag = true;
      } else {
        const auto [size, is_new] = named_.emplace(dimension.name, Guess(spec, RoleOf(spec, axis)));
        if (is_new) guessed_.push_back({"--dim", size->first, std::to_string(size->second)});
        shape.push_back(size->second);
      }
    }
    if (needs_shape_flag) guessed_.push_back({"--shape", spec.name, FormatShape(shape)});
    return shape;
  }

  const std::vector<InputFlag>& guessed() const { return guessed_; }
  const std::map<std::string, std::int64_t>& named() const { return named_; }

 private:
  std::int64_t Given(AxisRole role, std::int64_t otherwise) const {
    const auto known = by_role_.find(role);
    return known == by_role_.end() ? otherwise : known->second;
  }

  std::int64_t Guess(const TensorSpec& spec, AxisRole role) const {
    const bool is_audio = RoleOf(spec) == InputRole::kAudio;
    switch (role) {
      case AxisRole::kBatch:
        return Given(role, 1);
      case AxisRole::kPast:
        return Given(role, 0);
      case AxisRole::kChannels:
        return kChannels;
      case AxisRole::kWidth:
        return request_.free_size.value_or(kHeadWidth);
      case AxisRole::kEncoderLength:
        return Given(
            role, request_.free_size.value_or(request_.encoder_length.value_or(kSequenceLength)));
      case AxisRole::kImageSide:
        return request_.free_size.value_or(kImageSide);
      case AxisRole::kPastAndLength:
        return Guess(spec, AxisRole::kPast) + Guess(spec, AxisRole::kLength);
      case AxisRole::kLength:
        break;
    }
    // A decoder that has a cache takes one new token a step.
    const std::int64_t usual = is_audio                        ? kAudioSamples
                               : Given(AxisRole::kPast, 0) > 0 ? 1
                                                               : kSequenceLength;
    return Given(role, request_.free_size.value_or(usual));
  }

  const InputRequest& request_;
  std::map<std::string, std::int64_t> named_;
  std::map<AxisRole, std::int64_t> by_role_;
  std::vector<InputFlag> guessed_;
};

}  // namespace

Result<ChosenShapes> ChooseShapes(const std::vector<TensorSpec>& specs,
                                  const InputRequest& request) {
  for (const auto& [name, shape] : request.shapes) {
    OPMETER_ASSIGN(const TensorSpec* spec, FindInput(specs, name));
    OPMETER_TRY(CheckShape(*spec, shape));
  }
  OPMETER_TRY(CheckDimensionNames(specs, request));
  Chooser chooser(request);
  for (const TensorSpec& spec : specs) OPMETER_TRY(chooser.Learn(spec));
  ChosenShapes chosen;
  for (const TensorSpec& spec : specs) chosen.shapes.push_back(chooser.Choose(spec));
  chosen.guessed = chooser.guessed();
  chosen.dimensions = chooser.named();
  return chosen;
}

Status AddRecordedShapes(const std::vector<TensorSpec>& specs, InputRequest& request) {
  std::set<std::string_view> taken;
  for (const auto& [name, shape] : request.recorded) {
    const auto fits = [&, &sizes = shape](const TensorSpec& one) {
      return !taken.contains(one.name) && one.Takes(sizes);
    };
    auto spec = std::ranges::find(specs, name, &TensorSpec::name);
    if (spec == specs.end()) spec = std::ranges::find_if(specs, fits);
    if (spec == specs.end()) {
      return BadInput(
          fmt::format("no input of this model fits the recorded shape {}; give --like "
                      "recordings of a model with the same inputs",
                      FormatShape(shape)));
    }
    taken.insert(spec->name);
    request.shapes.emplace(spec->name, shape);
  }
  return {};
}

Result<const TensorSpec*> FindInput(const std::vector<TensorSpec>& specs, std::string_view name) {
  const auto spec = std::ranges::find(specs, name, &TensorSpec::name);
  if (spec != specs.end()) return &*spec;
  for (const TensorSpec& other : specs) {
    if (!name.empty() && (other.tensor == name || other.tensor == fmt::format("{}:0", name)))
      return &other;
  }
  std::vector<std::string_view> names(specs.size());
  std::ranges::transform(specs, names.begin(), &TensorSpec::name);
  return BadInput(
      fmt::format("the model has no input {}; its inputs are {}", name, fmt::join(names, ", ")));
}

std::string InputFlag::Text() const {
  std::string word = fmt::format("{}={}", name, value);
  const auto is_plain = [](unsigned char c) {
    return std::isalnum(c) != 0 ||
           std::string_view("=_-./:+,@").find(static_cast<char>(c)) != std::string_view::npos;
  };
  if (!std::ranges::all_of(word, is_plain))
    word = "'" + boost::replace_all_copy(word, "'", R"('\'')") + "'";
  return fmt::format("{} {}", flag, word);
}

}  // namespace opmeter
