#pragma once

#include <filesystem>
#include <optional>

#include "base/result.h"

// The files that onnxruntime-genai's builder and Optimum write beside a model.
namespace opmeter::onnxruntime {

struct ExportConfig {
  std::optional<std::int64_t> vocabulary;
  std::optional<std::int64_t> longest_context;
  std::optional<std::int64_t> head_size;
  std::optional<std::int64_t> cache_heads;
  std::optional<std::int64_t> hidden_size;
  std::optional<std::int64_t> encoder_length;  // Whisper's is fixed, as it pads all audio to 30 s.
  std::optional<bool> shares_cache;
  bool is_causal = false;  // It is of a language model that predicts the next token.
};

// What genai_config.json and config.json say. It is an error only if one of them is damaged.
Result<ExportConfig> ConfigBeside(const std::filesystem::path& model);

// In the model's folder, or above it where that is named "onnx". Empty if there is none.
std::filesystem::path FileBeside(const std::filesystem::path& model, std::string_view name);

// The decoder in an export's folder. Empty if the folder is no export.
std::filesystem::path DecoderIn(const std::filesystem::path& folder);

inline constexpr std::string_view kTokenizer = "tokenizer.json";

// Copies the files that say how to run the model, for changed copies of it in that folder.
Status CopyConfigs(const std::filesystem::path& model, const std::filesystem::path& folder);

}  // namespace opmeter::onnxruntime
