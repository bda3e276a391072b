#include "formats/model_paths.h"

#include <algorithm>
#include <array>
#include <filesystem>

namespace opmeter {
namespace {

// A version, or a digest as in a hub's cache.
bool IsNumber(std::string_view name) {
  constexpr std::size_t kShortestDigest = 32;
  return name.find_first_not_of(name.size() >= kShortestDigest ? "0123456789abcdef"
                                                               : "0123456789./") == name.npos;
}

bool IsGeneric(const std::filesystem::path& file) {
  const std::string stem = file.stem();
  return IsNumber(stem) || stem == "model" || stem.starts_with("model_") || stem == "saved_model" ||
         stem == "inference";
}

}  // namespace

std::string TellingPartOf(std::string_view model_path) {
  constexpr std::array<std::string_view, 3> kStores = {"onnx", "blobs", "snapshots"};
  const std::filesystem::path file(model_path);
  std::string folder;
  for (const std::filesystem::path& part : file.parent_path()) {
    if (!IsNumber(part.native()) && std::ranges::count(kStores, part.native()) == 0) folder = part;
  }
  if (!file.has_filename()) return "(unnamed)";
  return IsGeneric(file) ? folder / file.filename() : file.filename();
}

}  // namespace opmeter
