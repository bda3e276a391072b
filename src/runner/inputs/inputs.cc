#include "runner/inputs/inputs.h"

#include <fmt/format.h>

#include "graph/index_limit.h"
#include "runner/inputs/files.h"
#include "runner/inputs/shapes.h"
#include "runner/inputs/values.h"
#include "runner/machine.h"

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

}  // namespace

Result<Inputs> MakeInputs(const std::vector<TensorSpec>& specs, const Model& model,
                          const InputRequest& request) {
  for (const TensorSpec& spec : specs) {
    if (spec.type == ElementType::kUnknown) {
      return Unsupported(
          fmt::format("input {} is not a tensor of numbers, bools or strings, so opmeter cannot "
                      "feed it; profile "
                      "the model in your own program and use `opmeter show`",
                      spec.name));
    }
  }
  Inputs inputs;
  const std::uint64_t room = AvailableMemory() / kCopies;
  OPMETER_ASSIGN(auto given, ReadInputFiles(request.files, specs, room, inputs.warnings));
  InputRequest complete = request;
  complete.shapes.clear();
  for (const auto& [name, shape] : request.shapes) {
    OPMETER_ASSIGN(const TensorSpec* spec, FindInput(specs, name));
    if (!complete.shapes.emplace(spec->name, shape).second)
      return BadInput(fmt::format("input {} has two --shape flags; drop one", spec->name));
  }
  for (const auto& [name, file] : given) {
    if (!complete.shapes.emplace(name, file.tensor.shape).second) {
      return BadInput(fmt::format("input {} has both --shape and --input; drop one", name));
    }
  }
  OPMETER_TRY(AddRecordedShapes(specs, complete));
  OPMETER_ASSIGN(const ChosenShapes chosen, ChooseShapes(specs, complete));
  OPMETER_TRY(CheckMemory(specs, chosen.shapes, room));
  inputs.guessed = chosen.guessed;
  inputs.dimensions = chosen.dimensions;
  for (const TensorSpec& spec : specs) {
    const std::string& tensor = spec.tensor.empty() ? spec.name : spec.tensor;
    if (!model.graph.inputs_without_rank.contains(tensor) || complete.shapes.contains(spec.name))
      continue;
    inputs.guessed.push_back(FlagText("--shape", spec.name, "scalar"));
    inputs.warnings.push_back(
        {"unknown_rank", fmt::format("the model says nothing of the shape of {}, so it was given "
                                     "one number; set it with --shape",
                                     spec.name)});
  }

  for (std::size_t i = 0; i < specs.size(); ++i) {
    const TensorSpec& spec = specs[i];
    SourcedTensor input;
    if (const auto file = given.find(spec.name); file != given.end()) {
      input = std::move(file->second);
    } else {
      input = GenerateInput(
          spec, chosen.shapes[i],
          {.seed = request.seed + i,
           .index_limit = IndexLimit(model, spec.tensor.empty() ? spec.name : spec.tensor),
           .sequence_length = SequenceLength(specs, chosen.shapes)});
      inputs.generated.push_back(FlagText("--input", spec.name, "FILE.npy"));
    }
    inputs.facts.push_back(
        {spec.name, std::string(NameOf(spec.type)), chosen.shapes[i], input.origin});
    inputs.tensors.push_back(std::move(input.tensor));
  }
  return inputs;
}

std::string DescribeShapes(const Inputs& inputs) {
  constexpr std::size_t kMost = 4;
  std::string text = inputs.facts.size() == 1 ? "input" : "inputs";
  for (const InputFacts& input : inputs.facts | std::views::take(kMost)) {
    text += fmt::format(" {}={}", input.name, FormatShape(input.shape));
  }
  return inputs.facts.size() > kMost ? text + " ..." : text;
}

}  // namespace opmeter
