#include "measure/inputs/export_config.h"

#include <nlohmann/json.hpp>

#include "core/io/file.h"

namespace opmeter {

std::optional<std::int64_t> EncoderLengthBeside(const std::filesystem::path& model) {
  const Result<MappedFile> file = MappedFile::Open(model.parent_path() / "config.json");
  if (!file.ok()) return std::nullopt;
  nlohmann::json config = nlohmann::json::parse(file->bytes(), nullptr, false);
  if (!config.is_object() || config["model_type"] != "whisper") return std::nullopt;
  const nlohmann::json& length = config["max_source_positions"];
  if (!length.is_number_unsigned() || length > INT32_MAX) return std::nullopt;
  return length.get<std::int64_t>();
}

}  // namespace opmeter
