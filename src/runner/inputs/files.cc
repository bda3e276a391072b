#include "runner/inputs/files.h"

#include <fmt/format.h>

#include <algorithm>

#include "formats/numpy/numpy.h"
#include "io/file.h"
#include "runner/inputs/shapes.h"
#include "tensor/elements.h"

namespace opmeter {
namespace {

Result<std::vector<Tensor>> ReadArrays(const std::filesystem::path& path, std::uint64_t max_bytes) {
  OPMETER_ASSIGN(const MappedFile file, MappedFile::Open(path));
  OPMETER_TRY(RefuseLfsPointer(file.bytes()));
  if (numpy::IsNpz(file.bytes())) return numpy::ReadNpz(file.bytes(), max_bytes);
  if (file.bytes().size() > max_bytes) return TooLarge("it is too large for this machine's memory");
  std::vector<Tensor> one(1);
  OPMETER_ASSIGN(one[0], numpy::ReadNpy(file.bytes()));
  return one;
}

// Leaves the arrays that are wanted, each named for its input.
Status AssignNames(const InputFile& file, const std::vector<TensorSpec>& specs,
                   std::vector<Tensor>& arrays) {
  if (arrays.empty()) return BadInput("it holds no array");
  if (!file.name.empty()) {
    if (arrays.size() > 1)
      std::erase_if(arrays, [&](const Tensor& t) { return t.name != file.name; });
    if (arrays.empty())
      return BadInput(fmt::format("it holds several arrays, and none is {}", file.name));
    arrays[0].name = file.name;
  } else if (arrays.size() == 1 && specs.size() == 1) {
    arrays[0].name = specs[0].name;
  } else if (arrays[0].name.empty()) {
    return BadInput(fmt::format(
        "say which input it is for, as in {}",
        FlagText("--input", specs.empty() ? "NAME" : specs[0].name, file.path.native())));
  }
  return {};
}

Result<Tensor> Convert(const Tensor& from, ElementType type) {
  const auto refuse = [&](std::string_view why) {
    return BadInput(fmt::format("input {} is {}, and the file holds {}{}", from.name, NameOf(type),
                                NameOf(from.type), why));
  };
  if (from.type == ElementType::kString || type == ElementType::kString) return refuse("");
  const std::size_t count = from.bytes.size() / SizeOf(from.type);
  Tensor to{from.name, type, from.shape, std::string(count * SizeOf(type), '\0')};
  for (std::size_t i = 0; i < count; ++i) {
    const double value = GetElement(from, i);
    SetElement(to, i, value);
    // Past 2^53 a double may already have lost the integer that it was read from.
    if (!IsFloat(type) && (GetElement(to, i) != value || std::abs(value) >= 0x1p53)) {
      return refuse(fmt::format(" with the value {}", value));
    }
  }
  return to;
}

Status ReadInputFile(const InputFile& file, const std::vector<TensorSpec>& specs,
                     std::uint64_t max_bytes, std::map<std::string, SourcedTensor>& inputs,
                     std::vector<Warning>& warnings) {
  OPMETER_ASSIGN(std::vector<Tensor> arrays,
                 file.tensor ? std::vector{*file.tensor} : ReadArrays(file.path, max_bytes));
  OPMETER_TRY(AssignNames(file, specs, arrays));
  for (Tensor& array : arrays) {
    OPMETER_ASSIGN(const TensorSpec* spec, FindInput(specs, array.name));
    array.name = spec->name;
    if (array.type != spec->type) {
      warnings.push_back(
          {"input_converted", fmt::format("input {} was converted from {} to {}", spec->name,
                                          NameOf(array.type), NameOf(spec->type))});
      OPMETER_ASSIGN(array, Convert(array, spec->type));
    }
    if (!inputs
             .emplace(spec->name, SourcedTensor{std::move(array),
                                                file.tensor ? file.path : file.path.filename()})
             .second) {
      return BadInput(fmt::format("input {} is given twice", spec->name));
    }
  }
  return {};
}

}  // namespace

Result<std::map<std::string, SourcedTensor>> ReadInputFiles(const std::vector<InputFile>& files,
                                                            const std::vector<TensorSpec>& specs,
                                                            std::uint64_t max_bytes,
                                                            std::vector<Warning>& warnings) {
  std::map<std::string, SourcedTensor> inputs;
  for (const InputFile& file : files) {
    OPMETER_TRY(
        ReadInputFile(file, specs, max_bytes, inputs, warnings).WithContext(file.path.native()));
  }
  return inputs;
}

}  // namespace opmeter
