#pragma once

#include <algorithm>
#include <filesystem>
#include <functional>
#include <string>
#include <string_view>

#include "base/result.h"
#include "formats/onnx/onnx.pb.h"

// A whole ONNX model, to change and write back. Fields that onnx.proto leaves out are kept.
namespace opmeter::onnx {

// Older versions of the format list every initializer as an input, and it stays constant.
inline constexpr std::int64_t kFirstToOverride = 4;

struct File {
  stored::Model model;
  bool has_external_data = false;
};

Result<stored::Model> Parse(std::string_view bytes);

// It reads the external data too.
Result<File> LoadFile(const std::filesystem::path& path);
// Each file appears whole or not at all. External data goes to DataFileOf(path).
Status SaveFile(File file, const std::filesystem::path& path);
std::filesystem::path DataFileOf(const std::filesystem::path& model);

// The graph, and then its subgraphs at any depth.
void ForEachGraph(stored::Graph& graph, const std::function<void(stored::Graph&)>& visit);

bool IsStandard(std::string_view domain);
// The version of the standard operators.
std::int64_t OpsetOf(const stored::Model& model);

void EraseIf(auto& rows, auto unwanted) {
  rows.erase(
      std::stable_partition(rows.begin(), rows.end(), [&](auto& row) { return !unwanted(row); }),
      rows.end());
}

}  // namespace opmeter::onnx
