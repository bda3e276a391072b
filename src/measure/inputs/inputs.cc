#include "measure/inputs/inputs.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "base/os_control_group.h"
#include "core/graph/input_use.h"
#include "measure/inputs/files.h"
#include "measure/inputs/roles.h"
#include "measure/inputs/shapes.h"
#include "measure/inputs/values.h"

namespace opmeter {
namespace {

// On its way to the runtime an input exists this many times over.
constexpr std::uint64_t kCopies = 5;

Status CheckMemory(const std::vector<TensorSpec>& specs, const std::vector<Shape>& shapes,
                   std::uint64_t room) {
  const std::uint64_t limit = room;
  for (std::size_t i = 0; i < specs.size(); ++i) {
    const std::optional<std::uint64_t> bytes = ByteSize(specs[i].type, shapes[i]);
    if (!bytes || *bytes > room) {
      return TooLarge(
          fmt::format("input {}={} is too large for memory; give smaller sizes (inputs may take "
                      "{:.1f} GB here)",
                      specs[i].name, FormatShape(shapes[i]), static_cast<double>(limit) / 1e9));
    }
    room -= *bytes;
  }
  return {};
}

// What a "lengths" input should say: the longest free size among the inputs.
std::int64_t SequenceLength(const std::vector<TensorSpec>& specs,
                            const std::vector<Shape>& shapes) {
  std::int64_t longest = 1;
  std::int64_t second_axis = 1;
  for (std::size_t i = 0; i < specs.size(); ++i) {
    for (std::size_t axis = 1; axis < specs[i].dimensions.size(); ++axis) {
      if (!specs[i].dimensions[axis].size) longest = std::max(longest, shapes[i][axis]);
      if (axis == 1 && second_axis == 1) second_axis = shapes[i][axis];
    }
  }
  return longest > 1 ? longest : second_axis;
}

// What the inputs' sizes say of the values that go with them.
ValueFacts FactsOfSizes(const std::vector<TensorSpec>& specs, const std::vector<Shape>& shapes) {
  ValueFacts facts{.sequence_length = SequenceLength(specs, shapes)};
  for (std::size_t i = 0; i < specs.size(); ++i) {
    const Shape& shape = shapes[i];
    const InputRole role = RoleOf(specs[i]);
    for (std::size_t axis = 0; axis < specs[i].dimensions.size(); ++axis) {
      const bool is_past = specs[i].dimensions[axis].size
                               ? shape.size() >= 4 && axis == shape.size() - 2
                               : RoleOf(specs[i], axis) == AxisRole::kPast;
      facts.has_past |= role == InputRole::kState && is_past && shape[axis] > 0;
    }
    if (shape.size() != 4 || role == InputRole::kState || !facts.image.empty()) continue;
    facts.image = shape;
  }
  return facts;
}

const std::string& TensorOf(const TensorSpec& spec) {
  return spec.tensor.empty() ? spec.name : spec.tensor;
}

DeclaredInput DeclarationOf(const Model& model, const TensorSpec& spec) {
  const auto found = model.graph.declared_inputs.find(spec.name);
  return found == model.graph.declared_inputs.end() ? DeclaredInput{"of a rare type"}
                                                    : found->second;
}

class InputMaker {
 public:
  InputMaker(std::vector<TensorSpec> specs, const Model& model, const InputRequest& request)
      : specs_(std::move(specs)), model_(model), request_(request), complete_(request) {}

  Result<Inputs> Make() && {
    const std::uint64_t room = os::AvailableMemory() / kCopies;
    for (TensorSpec& spec : specs_) {
      const DeclaredInput declared = DeclarationOf(model_, spec);
      if (declared.is_optional) spec.type = TypeNamed(declared.type);
    }
    OPMETER_ASSIGN(given_, ReadInputFiles(request_.files, specs_, room, inputs_.warnings));
    OPMETER_TRY(GatherShapes());
    LeaveOutOptionals();
    OPMETER_TRY(RefuseRareTypes());
    OPMETER_TRY(AddRecordedShapes(specs_, complete_));
    OPMETER_ASSIGN(const ChosenShapes chosen, ChooseShapes(specs_, complete_));
    OPMETER_TRY(CheckMemory(specs_, chosen.shapes, room));
    inputs_.guessed = chosen.guessed;
    inputs_.dimensions = chosen.dimensions;
    WarnOfUnknownRanks();
    facts_ = FactsOfSizes(specs_, chosen.shapes);
    for (std::size_t i = 0; i < specs_.size(); ++i) shapes_[TensorOf(specs_[i])] = chosen.shapes[i];
    for (std::size_t i = 0; i < specs_.size(); ++i) {
      OPMETER_ASSIGN(SourcedTensor input, ValuesFor(specs_[i], chosen.shapes[i], i));
      inputs_.facts.push_back(
          {specs_[i].name, std::string(NameOf(specs_[i].type)), chosen.shapes[i], input.origin});
      inputs_.tensors.push_back(std::move(input.tensor));
    }
    return std::move(inputs_);
  }

 private:
  // From every flag that gives one, under the inputs' own names.
  Status GatherShapes() {
    complete_.shapes.clear();
    for (const auto& [name, shape] : request_.shapes) {
      OPMETER_ASSIGN(const TensorSpec* spec, FindInput(specs_, name));
      if (!complete_.shapes.emplace(spec->name, shape).second)
        return BadInput(fmt::format("input {} has two --shape flags; drop one", spec->name));
    }
    for (const auto& [name, text] : request_.values) {
      OPMETER_ASSIGN(const TensorSpec* spec, FindInput(specs_, name).WithContext("--value"));
      if (!typed_.emplace(spec->name, text).second)
        return BadInput(fmt::format("input {} has two --value flags; drop one", spec->name));
      // It stands in for that input in every sample.
      given_.erase(spec->name);
      const std::int64_t count = CountValues(*spec, text);
      const bool is_list =
          spec->dimensions.size() == 1 ? !spec->dimensions[0].size : HasNoRank(*spec);
      if (is_list && count > 1) complete_.shapes.emplace(spec->name, Shape{count});
    }
    for (const auto& [name, file] : given_) {
      if (!complete_.shapes.emplace(name, file.tensor.shape).second)
        return BadInput(fmt::format("input {} has both --shape and --input; drop one", name));
    }
    return {};
  }

  bool HasNoRank(const TensorSpec& spec) const {
    return model_.graph.inputs_without_rank.contains(TensorOf(spec));
  }

  void LeaveOutOptionals() {
    std::erase_if(specs_, [&](const TensorSpec& spec) {
      if (!DeclarationOf(model_, spec).is_optional || complete_.shapes.contains(spec.name) ||
          typed_.contains(spec.name) ||
          std::ranges::count(std::views::keys(request_.recorded), spec.name) > 0)
        return false;
      inputs_.warnings.push_back(
          {"input_left_out", fmt::format("the optional input {} was left out; give it with {}",
                                         spec.name, FileFlag(spec.name).Text())});
      return true;
    });
  }

  Status RefuseRareTypes() const {
    const auto rare = std::ranges::find(specs_, ElementType::kUnknown, &TensorSpec::type);
    if (rare == specs_.end()) return {};
    return Unsupported(
        fmt::format("input {} is {}, which opmeter cannot feed; run the model in your own program "
                    "under `opmeter record`",
                    rare->name, DeclarationOf(model_, *rare).type));
  }

  void WarnOfUnknownRanks() {
    for (const TensorSpec& spec : specs_) {
      if (!HasNoRank(spec) || complete_.shapes.contains(spec.name) || typed_.contains(spec.name))
        continue;
      inputs_.guessed.push_back({"--shape", spec.name, "scalar"});
      inputs_.warnings.push_back(
          {"unknown_rank", fmt::format("the model does not declare the shape of {}, so that input "
                                       "was given a single number; set its shape with --shape",
                                       spec.name)});
    }
  }

  Result<SourcedTensor> ValuesFor(const TensorSpec& spec, const Shape& shape, std::size_t place) {
    if (const auto file = given_.find(spec.name); file != given_.end())
      return std::move(file->second);
    if (const auto typed = typed_.find(spec.name); typed != typed_.end())
      return ParseInput(spec, shape, typed->second).WithContext("--value " + spec.name);
    const std::optional<Influence> influence = InfluenceOf(model_, TensorOf(spec));
    ValueFacts facts = facts_;
    facts.seed = request_.seed + place;
    facts.index_limit = IndexLimit(model_, TensorOf(spec), shapes_);
    facts.decides_work = influence.has_value();
    facts.zero_ids = request_.zero_ids;
    SourcedTensor input = GenerateInput(spec, shape, facts);
    inputs_.generated.push_back(spec.name);
    if (influence) OwnUpToGuess(spec, input, *influence);
    return input;
  }

  void OwnUpToGuess(const TensorSpec& spec, const SourcedTensor& input,
                    const Influence& influence) {
    // Indexed by Decision.
    constexpr std::array kDecisions = {"the size of a result", "which branch runs",
                                       "the number of steps"};
    const Tensor& tensor = input.tensor;
    const std::string what = fmt::format(
        "{} ({})", kDecisions[static_cast<std::size_t>(influence.decision)], influence.node_type);
    const std::size_t count = tensor.bytes.size() / SizeOf(tensor.type);
    const InputRole role = RoleOf(spec);
    // A mask of ones or a run of positions that has a free size says no more than that size does.
    const bool follows_sizes =
        (role == InputRole::kMask || role == InputRole::kPaddingMask ||
         role == InputRole::kPositions || role == InputRole::kState) &&
        std::ranges::any_of(spec.dimensions, [](const Dimension& one) { return !one.size; });
    if (input.is_random) {
      inputs_.warnings.push_back(
          {"guessed_workload",
           fmt::format("the random values of {} decide {}; give real values with {}", tensor.name,
                       what, FileFlag(tensor.name).Text())});
    } else if (count > 0 && count <= kMostTypedValues && !follows_sizes) {
      const InputFlag& flag =
          inputs_.guessed.emplace_back(InputFlag{"--value", tensor.name, FormatValues(tensor)});
      inputs_.warnings.push_back(
          {"guessed_workload",
           fmt::format("{} decides {}, and its value is a guess; set your own value in {}",
                       tensor.name, what, flag.Text())});
    }
  }

  std::vector<TensorSpec> specs_;
  const Model& model_;
  const InputRequest& request_;
  InputRequest complete_;  // With every shape that is known.
  std::map<std::string, SourcedTensor> given_;
  std::map<std::string, std::string> typed_;
  std::map<std::string, Shape> shapes_;  // By the graph's names.
  ValueFacts facts_;
  Inputs inputs_;
};

}  // namespace

Result<Inputs> MakeInputs(const std::vector<TensorSpec>& specs, const Model& model,
                          const InputRequest& request) {
  return InputMaker(specs, model, request).Make();
}

std::string DescribeShapes(const Inputs& inputs) {
  constexpr std::size_t kMost = 4;
  std::string text = inputs.facts.size() == 1 ? "input" : "inputs";
  for (const InputFacts& input : inputs.facts | std::views::take(kMost)) {
    text += fmt::format(" {}={}", input.name, FormatShape(input.shape));
  }
  return inputs.facts.size() > kMost ? text + " ..." : text;
}

std::uint64_t CountElements(const Inputs& inputs) {
  std::uint64_t count = 0;
  for (const Tensor& tensor : inputs.tensors) count += ElementCount(tensor.shape).value_or(0);
  return count;
}

std::size_t PlaceOfLargest(std::span<const Inputs> samples) {
  return std::ranges::max_element(samples, {}, CountElements) - samples.begin();
}

}  // namespace opmeter
