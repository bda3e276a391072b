#include "measure/optimize/equality.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "core/tensor/elements.h"
#include "measure/first_run.h"
#include "measure/inputs/roles.h"

namespace opmeter {
namespace {

using Example = EqualityTest::Example;

struct FreeAxis {
  std::string input;
  std::size_t axis;
  std::string label;  // The same for the axes of one named dimension.
  AxisRole role;
  std::int64_t size;
};

std::vector<FreeAxis> FreeAxesOf(const std::vector<TensorSpec>& specs, const Inputs& inputs) {
  std::vector<FreeAxis> axes;
  for (const Tensor& tensor : inputs.tensors) {
    const TensorSpec& spec = *std::ranges::find(specs, tensor.name, &TensorSpec::name);
    for (std::size_t i = 0; i < spec.dimensions.size(); ++i) {
      const Dimension& one = spec.dimensions[i];
      if (one.size) continue;
      axes.push_back({spec.name, i,
                      IsNamed(one) ? one.name : fmt::format("axis {} of {}", i, spec.name),
                      RoleOf(spec, i), tensor.shape[i]});
    }
  }
  return axes;
}

// Runs the original on inputs that may not suit it, and keeps those that do.
class ExampleMaker {
 public:
  ExampleMaker(const Setup& setup, LoadedWorker side, InputRequest request, Inputs usual)
      : setup_(setup),
        specs_(side.loaded.inputs),
        side_(std::move(side)),
        request_(std::move(request)),
        usual_(std::move(usual)) {}

  std::vector<Example> examples;

  void VaryValues() {
    Add(usual_);
    for (int other = 0; other < 2 && !usual_.generated.empty(); ++other) AddWithShapes({});
    // A flag may choose a branch.
    for (std::size_t i = 0; i < usual_.tensors.size(); ++i) {
      if (usual_.tensors[i].type != ElementType::kBool || usual_.tensors[i].bytes.size() != 1)
        continue;
      Inputs flipped = usual_;
      SetElement(flipped.tensors[i], 0, GetElement(usual_.tensors[i], 0) == 0 ? 1 : 0);
      if (Add(std::move(flipped))) examples.back().twist = "with a flag flipped";
    }
    // Generated masks hide nothing, so a fusion that drops its mask would go unseen.
    for (const bool at_start : {false, true}) {
      Inputs padded = usual_;
      bool has_mask = false;
      for (Tensor& tensor : padded.tensors) has_mask |= Pad(tensor, at_start);
      if (has_mask && Add(std::move(padded)))
        examples.back().twist = at_start ? "with padding at the start" : "with padding at the end";
    }
  }

  // Gives the dimensions that run at no other size.
  std::vector<std::string> VarySizes() {
    const std::vector<FreeAxis> axes = FreeAxesOf(specs_, usual_);
    std::set<std::string> seen;
    std::vector<std::string> stuck;
    for (const FreeAxis& varied : axes) {
      // A total is varied with its parts.
      if (varied.role == AxisRole::kPastAndLength || !seen.insert(varied.label).second) continue;
      // An odd size, and some that are multiples of whatever this one is a multiple of.
      const std::int64_t size = varied.size;
      const Shape others =
          size < 4 ? Shape{size + 1, size + 2} : Shape{size + 1, size / 2, 2 * size, size + 32};
      int found = 0;
      for (const std::int64_t other : others) {
        if (found < 2 && (AddWithShapes(Resized(axes, varied, other, false)) ||
                          AddWithShapes(Resized(axes, varied, other, true))))
          ++found;
      }
      if (found == 0) stuck.push_back(varied.label);
    }
    return stuck;
  }

 private:
  using Shapes = std::map<std::string, Shape>;

  bool Pad(Tensor& tensor, bool at_start) const {
    const InputRole role = RoleOf(*std::ranges::find(specs_, tensor.name, &TensorSpec::name));
    if ((role != InputRole::kMask && role != InputRole::kPaddingMask &&
         role != InputRole::kSegments) ||
        tensor.type == ElementType::kString || tensor.shape.empty() || tensor.shape.back() < 3)
      return false;
    const std::size_t length = tensor.shape.back();
    for (std::size_t i = 0; i < tensor.bytes.size() / SizeOf(tensor.type); ++i) {
      if ((at_start ? i % length : length - 1 - i % length) < length / 3)
        SetElement(tensor, i, role == InputRole::kMask ? 0 : 1);
    }
    return true;
  }

  // With `with_likes`, every axis with the same role and size changes too, since unnamed axes may
  // have to match.
  Shapes Resized(const std::vector<FreeAxis>& axes, const FreeAxis& varied, std::int64_t size,
                 bool with_likes) const {
    Shapes shapes;
    for (const Tensor& tensor : usual_.tensors) shapes[tensor.name] = tensor.shape;
    const bool is_length = varied.role == AxisRole::kLength || varied.role == AxisRole::kPast;
    for (const FreeAxis& one : axes) {
      if (one.label == varied.label || (is_length && one.role == AxisRole::kPastAndLength) ||
          (with_likes && ((one.role == varied.role && one.size == varied.size) ||
                          (is_length && one.role == AxisRole::kLength &&
                           one.input.find("mask") != std::string::npos))))
        shapes[one.input][one.axis] += size - varied.size;
    }
    return shapes;
  }

  // An input that the user gave keeps its values, unless its shape changes.
  bool AddWithShapes(const Shapes& shapes) {
    InputRequest request{.seed = request_.seed + 1000 * (examples.size() + 1)};
    for (const Tensor& tensor : usual_.tensors) {
      const Shape& shape = shapes.contains(tensor.name) ? shapes.at(tensor.name) : tensor.shape;
      if (shape == tensor.shape && std::ranges::count(usual_.generated, tensor.name) == 0) {
        request.files.push_back({tensor.name, "given", tensor});
      } else {
        request.shapes[tensor.name] = shape;
      }
    }
    for (const bool zero_ids : {false, true}) {
      request.zero_ids = zero_ids;
      if (Result<Inputs> inputs = MakeInputs(specs_, setup_.model, request);
          inputs.ok() && Add(*std::move(inputs)))
        return true;
    }
    return false;
  }

  bool Add(Inputs inputs) {
    if (!side_ || !side_->worker.alive()) {
      side_.reset();
      Result<LoadedWorker> fresh = Load(setup_, setup_.load);
      if (!fresh.ok()) return false;
      side_.emplace(*std::move(fresh));
    }
    Result<std::vector<Tensor>> outputs =
        ComputeOutputs(side_->worker, inputs.tensors, inputs.warnings);
    if (!outputs.ok()) return false;
    // Outputs that are all NaN show nothing.
    OutputDifferences itself;
    itself.Add(*outputs, *outputs);
    if (itself.AreEqual()) examples.push_back({std::move(inputs), *std::move(outputs)});
    return itself.AreEqual();
  }

  const Setup& setup_;
  std::vector<TensorSpec> specs_;
  std::optional<LoadedWorker> side_;
  InputRequest request_;
  Inputs usual_;
};

bool Fits(const std::vector<TensorSpec>& specs, const Tensor& tensor) {
  const auto spec = std::ranges::find(specs, tensor.name, &TensorSpec::name);
  return spec == specs.end() || spec->Takes(tensor.shape);
}

Status AddExactly(const std::vector<Tensor>& a, const std::vector<Tensor>& b, const Inputs& inputs,
                  OutputComparison& all) {
  all.differences.Add(a, b);
  all.samples += 1;
  all.generated |= !inputs.generated.empty();
  const bool keeps_shapes = std::ranges::equal(a, b, {}, &Tensor::shape, &Tensor::shape);
  if (keeps_shapes && all.differences.AreEqual()) return {};
  std::string how = "the outputs' shapes differ";
  for (const OutputDifference& one : all.differences.shared) {
    if (!one.is_rounding) how = fmt::format("{} is off by {:.2g}", one.name, one.largest_error);
    if (!one.problem.empty()) how = fmt::format("{} has {}", one.name, one.problem);
  }
  return BadInput(fmt::format("{} on {}", how, DescribeShapes(inputs)));
}

// `itself` is the original against itself.
Status CanShowEquality(const Contender& original, const Result<OutputComparison>& itself) {
  for (const Warning& warning : original.samples[0].warnings) {
    if (warning.code == "output_skipped")
      return Unsupported(
          warning.message +
          "; export it with tensors as its outputs (for scikit-learn, zipmap=False)");
  }
  if (!itself.ok()) {
    return BadInput(
        fmt::format("two runs of the model give different outputs: {}. Make its random noise an "
                    "input, or give inputs on which its outputs are not NaN",
                    itself.status().message()));
  }
  const std::vector<OutputDifference>& outputs = itself->differences.shared;
  const auto empty = std::ranges::find(outputs, 0U, &OutputDifference::filled);
  const auto has_only_zeros = [](const OutputDifference& one) { return one.noise.signal == 0; };
  if (empty == outputs.end() &&
      !(itself->generated && std::ranges::all_of(outputs, has_only_zeros)))
    return {};
  return BadInput(
      fmt::format("output {} is empty, or all zeros, on every input that was tried; give real "
                  "inputs with --input or --inputs",
                  (empty == outputs.end() ? outputs[0] : *empty).name));
}

}  // namespace

Setup WithoutStepping(Setup setup) {
  setup.load.config.decoder.reset();
  return setup;
}

Result<EqualityTest> EqualityTest::Create(SharedEntrant origin, std::vector<Warning>& warnings) {
  EqualityTest test;
  test.origin_ = std::move(origin);
  const Contender& first = test.origin_->sides[0];
  const Setup setup = WithoutStepping(test.origin_->setup);
  const InputRequest request =
      first.workload->step() ? InputRequest() : first.workload->cases[first.typical].inputs;
  OPMETER_ASSIGN(LoadedWorker side, Load(setup, setup.load));
  Result<FirstRun> usual = RunFirst(setup, side, request);
  if (!usual.ok() && !first.workload->step()) return std::move(usual).status();
  std::vector<std::string> stuck = {"the batch"};
  if (usual.ok()) {
    ExampleMaker maker(setup, std::move(side), request, std::move(usual->inputs));
    maker.VaryValues();
    stuck = maker.VarySizes();
    test.examples_ = std::move(maker.examples);
  }
  OPMETER_TRY(CanShowEquality(first, test.Check(*test.origin_))
                  .WithContext("optimize cannot check changes to this model"));
  if (!stuck.empty()) {
    warnings.push_back(
        {"size_not_varied", fmt::format("the original model ran at no other size of {}, so the "
                                        "steps were checked only at the measured size",
                                        fmt::join(stuck, ", "))});
  }
  return test;
}

Result<OutputComparison> EqualityTest::Check(const Entrant& rival) const {
  OutputComparison all;
  for (std::size_t phase = 0; phase < rival.sides.size(); ++phase) {
    const Contender& truth = origin_->sides[phase];
    for (std::size_t i = 0; i < truth.samples.size(); ++i) {
      OPMETER_TRY(
          AddExactly(truth.outputs[i], rival.sides[phase].outputs[i], truth.samples[i], all));
      if (!truth.workload->step() && truth.samples[i].generated.empty()) ++all.real_samples;
    }
  }
  const Setup setup = WithoutStepping(rival.setup);
  OPMETER_ASSIGN(LoadedWorker side, Load(setup, setup.load));
  for (const auto& [inputs, expected, twist] : examples_) {
    if (!std::ranges::all_of(inputs.tensors,
                             [&](const Tensor& one) { return Fits(side.loaded.inputs, one); }))
      continue;
    std::vector<Warning> skipped;
    OPMETER_ASSIGN(const std::vector<Tensor> outputs,
                   ComputeOutputs(side.worker, inputs.tensors, skipped)
                       .WithContext("the new model fails on " + DescribeShapes(inputs)));
    Status status = AddExactly(expected, outputs, inputs, all);
    if (!status.ok())
      return twist.empty() ? std::move(status) : std::move(status).WithContext(twist);
  }
  return all;
}

}  // namespace opmeter
