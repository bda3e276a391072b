#include "measure/inputs/files.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>

#include "core/io/file.h"
#include "core/tensor/elements.h"
#include "formats/arrays.h"
#include "formats/numpy/numpy.h"
#include "measure/inputs/shapes.h"

namespace opmeter {
namespace {

// The input that a file of ONNX's test data is for by its place, as in input_1.pb.
const TensorSpec* NumberedInput(const std::filesystem::path& path,
                                const std::vector<TensorSpec>& specs) {
  constexpr std::string_view kStart = "input_";
  const std::string stem = path.stem();
  std::size_t place = specs.size();
  if (path.extension() == ".pb" && stem.starts_with(kStart))
    std::from_chars(&stem[kStart.size()], stem.data() + stem.size(), place);
  return place < specs.size() ? &specs[place] : nullptr;
}

// Leaves the arrays that are wanted, each named for its input.
Status AssignNames(const InputFile& file, const std::vector<TensorSpec>& specs,
                   std::vector<Tensor>& arrays) {
  if (arrays.empty()) return BadInput("the file holds no array");
  if (!file.name.empty()) {
    if (arrays.size() > 1)
      std::erase_if(arrays, [&](const Tensor& t) { return t.name != file.name; });
    if (arrays.empty())
      return BadInput(
          fmt::format("the file holds several arrays, and none is named {}", file.name));
    arrays[0].name = file.name;
  } else if (arrays.size() == 1 && specs.size() == 1) {
    arrays[0].name = specs[0].name;
  } else if (const TensorSpec* spec = NumberedInput(file.path, specs);
             spec != nullptr && !FindInput(specs, arrays[0].name).ok()) {
    arrays[0].name = spec->name;
  } else if (arrays[0].name.empty()) {
    return BadInput(fmt::format(
        "say which input the file is for, as in {}",
        InputFlag{"--input", specs.empty() ? "NAME" : specs[0].name, file.path}.Text()));
  }
  return {};
}

Result<Tensor> Convert(const Tensor& from, ElementType type) {
  const auto refuse = [&](std::string_view why) {
    return BadInput(fmt::format("input {} is {}, and the file holds {}{}", from.name, NameOf(type),
                                NameOf(from.type), why));
  };
  if (from.type == ElementType::kString || type == ElementType::kString ||
      type == ElementType::kUnknown)
    return refuse("");
  const std::size_t count = from.bytes.size() / SizeOf(from.type);
  Tensor to{from.name, type, from.shape, std::string(count * SizeOf(type), '\0')};
  for (std::size_t i = 0; i < count; ++i) {
    const double value = GetElement(from, i);
    if (!SetExactly(to, i, value)) return refuse(fmt::format(" with the value {}", value));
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

// A folder stands for its files, of which a .npy file is named for its input.
Result<std::vector<InputFile>> FilesOf(const InputFile& given) {
  std::error_code absent;
  if (given.tensor || !std::filesystem::is_directory(given.path, absent)) return std::vector{given};
  OPMETER_ASSIGN(const std::vector<std::filesystem::path> paths, ListSamples(given.path));
  if (paths.empty()) return BadInput("the folder holds no .npy file, and no input_N.pb");
  std::vector<InputFile> files;
  files.reserve(paths.size());
  for (const std::filesystem::path& path : paths)
    files.push_back({path.extension() == ".pb" ? "" : path.stem(), path});
  return files;
}

}  // namespace

Result<std::vector<std::filesystem::path>> ListSamples(const std::filesystem::path& folder) {
  namespace fs = std::filesystem;
  std::error_code error;
  std::vector<fs::path> entries(fs::directory_iterator(folder, error), {});
  if (error) return SystemError(error.value(), "cannot list the folder");
  std::erase_if(entries, [&](const fs::path& entry) {
    const std::string name = entry.filename();
    const bool is_tensor = name.ends_with(".npy") || name.ends_with(".npz") ||
                           (name.starts_with("input_") && name.ends_with(".pb"));
    return name.starts_with('.') || !(is_tensor || fs::is_directory(entry, error));
  });
  std::ranges::sort(entries);
  return entries;
}

Result<std::map<std::string, SourcedTensor>> ReadInputFiles(const std::vector<InputFile>& files,
                                                            const std::vector<TensorSpec>& specs,
                                                            std::uint64_t max_bytes,
                                                            std::vector<Warning>& warnings) {
  std::map<std::string, SourcedTensor> inputs;
  for (const InputFile& given : files) {
    OPMETER_ASSIGN(const auto parts, FilesOf(given).WithContext(given.path.native()));
    for (const InputFile& file : parts) {
      OPMETER_TRY(
          ReadInputFile(file, specs, max_bytes, inputs, warnings).WithContext(file.path.native()));
    }
  }
  return inputs;
}

}  // namespace opmeter
