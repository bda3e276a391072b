#include "runtimes/onnxruntime/desk/export_folder.h"

#include <boost/algorithm/string/replace.hpp>
#include <nlohmann/json.hpp>

#include "formats/content.h"

namespace opmeter::onnxruntime {
namespace {

namespace fs = std::filesystem;
using Json = nlohmann::json;

constexpr std::string_view kGenaiConfig = "genai_config.json";
constexpr std::string_view kConfig = "config.json";

bool IsFile(const fs::path& path) {
  std::error_code absent;
  return fs::is_regular_file(path, absent);
}

// Null for an empty path.
Result<Json> ReadConfig(const fs::path& path) {
  if (path.empty()) return Json();
  OPMETER_ASSIGN(Input input, Input::Open(path).WithContext(path.native()));
  OPMETER_ASSIGN(const std::string_view text, Whole(input).WithContext(path.native()));
  // Python writes Infinity and NaN, which no fact here has.
  std::string strict(text);
  for (const char* word : {"Infinity", "NaN"}) boost::replace_all(strict, word, "0");
  Json config = Json::parse(strict, nullptr, false);
  if (!config.is_object()) return BadInput(path.native() + " is not a JSON object");
  return config;
}

// Null if it is not there.
Json At(const Json& config, const std::string& pointer) {
  const Json::json_pointer place(pointer);
  return config.contains(place) ? config[place] : Json();
}

}  // namespace

fs::path FileBeside(const fs::path& model, std::string_view name) {
  const fs::path folder = fs::absolute(model).lexically_normal().parent_path();
  if (IsFile(folder / name)) return folder / name;
  return folder.filename() == "onnx" && IsFile(folder.parent_path() / name)
             ? folder.parent_path() / name
             : fs::path();
}

Result<ExportConfig> ConfigBeside(const fs::path& model) {
  Json both;
  OPMETER_ASSIGN(both["genai"], ReadConfig(FileBeside(model, kGenaiConfig)));
  OPMETER_ASSIGN(both["own"], ReadConfig(FileBeside(model, kConfig)));
  const auto size = [&](std::initializer_list<const char*> places) -> std::optional<std::int64_t> {
    for (const char* place : places) {
      const Json value = At(both, place);
      if (value.is_number_unsigned() && value > 0 && value <= INT32_MAX)
        return value.get<std::int64_t>();
    }
    return std::nullopt;
  };
  ExportConfig config{
      .vocabulary = size({"/genai/model/vocab_size", "/own/vocab_size"}),
      .longest_context = size({"/genai/model/context_length", "/own/max_target_positions",
                               "/own/max_position_embeddings", "/own/n_positions"}),
      .head_size = size({"/genai/model/decoder/head_size", "/own/head_dim", "/own/d_kv"}),
      .cache_heads = size({"/genai/model/decoder/num_key_value_heads", "/own/num_key_value_heads",
                           "/own/num_attention_heads"}),
      .hidden_size =
          size({"/genai/model/decoder/hidden_size", "/own/hidden_size", "/own/d_model"})};
  if (const auto heads = size({"/own/num_attention_heads", "/own/decoder_attention_heads"});
      !config.head_size && heads && config.hidden_size)
    config.head_size = *config.hidden_size / *heads;
  if (At(both, "/own/model_type") == "whisper")
    config.encoder_length = size({"/own/max_source_positions"});
  if (const Json shares = At(both, "/genai/search/past_present_share_buffer"); shares.is_boolean())
    config.shares_cache = shares;
  if (const Json kind = At(both, "/own/architectures/0"); kind.is_string()) {
    const auto& name = kind.get_ref<const std::string&>();
    config.is_causal = name.ends_with("ForCausalLM") || name.ends_with("LMHeadModel");
  }
  return config;
}

Status CopyConfigs(const fs::path& model, const fs::path& folder) {
  for (const std::string_view name : {kGenaiConfig, kConfig, kTokenizer}) {
    const fs::path file = FileBeside(model, name);
    if (std::error_code error; !file.empty() && !fs::copy_file(file, folder / name, error))
      return SystemError(error.value(), file.native());
  }
  return {};
}

fs::path DecoderIn(const fs::path& folder) {
  if (IsFile(folder / kGenaiConfig)) {
    const Result<Json> config = ReadConfig(folder / kGenaiConfig);
    const Json name = config.ok() ? At(*config, "/model/decoder/filename") : Json();
    return folder / (name.is_string() ? name.get<std::string>() : "model.onnx");
  }
  if (!IsFile(folder / kConfig)) return {};
  for (const char* name : {"decoder_model_merged.onnx", "decoder_model.onnx", "model.onnx"}) {
    for (const fs::path& path : {folder / name, folder / "onnx" / name}) {
      if (IsFile(path)) return path;
    }
  }
  return {};
}

}  // namespace opmeter::onnxruntime
