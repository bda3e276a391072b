#include "runtimes/onnxruntime/desk/decoder.h"

#include <fmt/format.h>

#include <algorithm>
#include <boost/algorithm/string/replace.hpp>

#include "core/graph/input_use.h"
#include "core/profile/words.h"
#include "runtimes/onnxruntime/desk/export_folder.h"

namespace opmeter::onnxruntime {
namespace {

using Role = DecoderInput::Role;

// Optimum's names for the two files of a decoder that is not merged.
constexpr std::string_view kWithoutPast = "decoder_model";
constexpr std::string_view kWithPast = "decoder_with_past_model";

bool Holds(std::string_view name, std::string_view part) { return name.find(part) != name.npos; }

std::optional<Role> RoleOfInput(std::string_view name, const DeclaredInput& declared) {
  using enum Role;
  if (name.starts_with("past") && IsFloat(TypeNamed(declared.type)))
    return Holds(name, "encoder") || Holds(name, "cross") ? kEncoderCache : kCache;
  if (IsIn(" input_ids decoder_input_ids ", name)) return kTokens;
  if (IsIn(" attention_mask decoder_attention_mask ", name)) return kMask;
  if (IsIn(" position_ids cache_position ", name)) return kPositions;
  if (IsIn(" num_logits_to_keep logits_to_keep ", name)) return kLogitsToKeep;
  if (name == "inputs_embeds") return kEmbeddings;
  if (name == "encoder_hidden_states") return kEncoderStates;
  if (name == "encoder_attention_mask") return kEncoderMask;
  if (name == "use_cache_branch") return kCacheSwitch;
  return std::nullopt;
}

std::int32_t LengthAxisOf(Role role, const std::vector<Dimension>& dimensions) {
  const auto rank = static_cast<std::int32_t>(dimensions.size());
  if (role == Role::kCacheSwitch || role == Role::kLogitsToKeep) return DecoderInput::kNoAxis;
  if (role == Role::kEmbeddings || role == Role::kEncoderStates) return rank - 2;
  if (role != Role::kCache && role != Role::kEncoderCache) return rank - 1;
  for (std::int32_t axis = rank - 1; axis >= 0; --axis) {
    const auto& [size, name] = dimensions[axis];
    if (!size && (Holds(name, "seq") || Holds(name, "len"))) return axis;
  }
  return rank > 2 && !dimensions[rank - 2].size ? rank - 2 : DecoderInput::kNoAxis;
}

Result<std::int64_t> FreeSize(const DecoderInput& input, const std::vector<Dimension>& dimensions,
                              std::size_t axis, const ExportConfig& config) {
  const std::string& name = dimensions[axis].name;
  const bool is_cache = input.is_cache();
  const bool is_batch = (axis == 0 || Holds(name, "batch")) && !Holds(name, "head");
  std::optional<std::int64_t> size;
  if (is_batch) {
    size = 1;
  } else if (axis + 1 == dimensions.size()) {
    size = is_cache ? config.head_size : config.hidden_size;
  } else if (is_cache && axis + 3 == dimensions.size()) {
    size = config.cache_heads;
  }
  if (size) return *size;
  return BadInput(fmt::format(
      "no genai_config.json or config.json beside it gives the size of axis {} of its input {}",
      axis, input.name));
}

// Empty if the model has no such output.
std::string OutputOfCache(const Graph& graph, const std::string& input) {
  for (const char* start : {"past_key_values", "past"}) {
    std::string name = boost::replace_first_copy(input, start, "present");
    if (graph.declared_outputs.contains(name)) return name;
  }
  return "";
}

Result<DecoderInput> DescribeInput(const Graph& graph, const std::string& name,
                                   const ExportConfig& config) {
  const DeclaredInput& declared = graph.declared_inputs.at(name);
  const std::optional<Role> role = RoleOfInput(name, declared);
  const ElementType type = TypeNamed(declared.type);
  if (!role || type == ElementType::kUnknown || type == ElementType::kString)
    return BadInput(fmt::format("opmeter does not know what its input {} is for", name));
  const std::vector<Dimension>& dimensions = declared.dimensions;
  DecoderInput input{name, *role, type, {}, LengthAxisOf(*role, dimensions)};
  const bool is_scalar = role == Role::kCacheSwitch || role == Role::kLogitsToKeep;
  const bool is_mask = role == Role::kMask || role == Role::kEncoderMask;
  if ((input.length_axis < 0 && !is_scalar && role != Role::kCache) ||
      (is_mask && (dimensions.size() != 2 || dimensions[1].size)))
    return BadInput(fmt::format("its input {} has no dynamic sequence length", name));
  for (std::size_t axis = 0; axis < dimensions.size(); ++axis) {
    input.shape.push_back(dimensions[axis].size.value_or(0));
    if (dimensions[axis].size || std::cmp_equal(axis, input.length_axis)) continue;
    OPMETER_ASSIGN(input.shape.back(), FreeSize(input, dimensions, axis, config));
  }
  if (role == Role::kCache || role == Role::kEncoderCache)
    input.output = OutputOfCache(graph, name);
  if (role == Role::kCache && input.output.empty())
    return BadInput(
        fmt::format("no output holds the updated value of its KV cache input {}", name));
  return input;
}

bool Grows(const DecoderInput& input) {
  return input.role == Role::kCache && input.length_axis != DecoderInput::kNoAxis;
}

// GroupQueryAttention goes by the mask, and not by the cache's shape, and appends where it stands.
bool CanShareCache(const Graph& graph, const Decoder& decoder) {
  std::set<std::string_view> caches;
  for (const DecoderInput& input : decoder.inputs) {
    if (Grows(input)) caches.insert(input.name);
  }
  return std::ranges::all_of(graph.nodes, [&](const Node& node) {
    return node.type == "GroupQueryAttention" ||
           std::ranges::none_of(node.inputs, [&](auto& input) { return caches.contains(input); });
  });
}

// The name of the file beside it whose name has `to` in place of `from`, or empty.
std::string PartnerOf(const std::filesystem::path& path, std::string_view from,
                      std::string_view to) {
  const std::string own = path.filename();
  const std::string name = boost::replace_first_copy(own, from, to);
  std::error_code absent;
  return name != own && exists(path.parent_path() / name, absent) ? name : "";
}

Status FindPhases(const Graph& graph, const std::filesystem::path& path, Decoder& decoder) {
  const auto find = [&](Role role) {
    return std::ranges::find(decoder.inputs, role, &DecoderInput::role);
  };
  const auto has = [&](Role role) { return find(role) != decoder.inputs.end(); };
  const auto tokens = find(has(Role::kTokens) ? Role::kTokens : Role::kEmbeddings);
  if (tokens == decoder.inputs.end()) return BadInput("it has no input_ids");
  const std::int64_t fixed_length = tokens->shape[tokens->length_axis];
  decoder.decodes = has(Role::kCache);
  decoder.prefills = fixed_length == 0 && (!has(Role::kEncoderCache) || has(Role::kCacheSwitch));
  if (fixed_length > 1 || (decoder.decodes && std::ranges::none_of(decoder.inputs, Grows)))
    return BadInput("its sequence lengths are fixed");
  if (!decoder.decodes) decoder.partner = PartnerOf(path, kWithoutPast, kWithPast);
  if (!decoder.prefills) decoder.partner = PartnerOf(path, kWithPast, kWithoutPast);
  decoder.can_share_cache = decoder.decodes && CanShareCache(graph, decoder);
  return {};
}

Result<Decoder> DescribeDecoder(const Model& model, const std::filesystem::path& path,
                                const ExportConfig& config) {
  constexpr std::int64_t kUsualEncoderLength = 128;
  const Graph& graph = model.graph;
  Decoder decoder{.longest_context = config.longest_context.value_or(0), .logits = "logits"};
  std::optional<std::int64_t> rows;
  for (const std::string& name : graph.inputs) {
    if (graph.constants.contains(name)) continue;
    OPMETER_ASSIGN(decoder.inputs.emplace_back(), DescribeInput(graph, name, config));
  }
  for (const DecoderInput& input : decoder.inputs) {
    if (input.role == Role::kTokens) rows = IndexLimit(model, input.name, {});
    if (input.role != Role::kEncoderCache && input.role != Role::kEncoderStates) continue;
    const std::int64_t fixed = input.shape[input.length_axis];
    decoder.encoder_length =
        fixed > 0 ? fixed : config.encoder_length.value_or(kUsualEncoderLength);
  }
  const auto logits = graph.declared_outputs.find(decoder.logits);
  if (logits == graph.declared_outputs.end()) return BadInput("it has no output named logits");
  if (!rows && !logits->second.empty()) rows = logits->second.back().size;
  decoder.vocabulary = rows.value_or(config.vocabulary.value_or(0));
  if (decoder.vocabulary <= 0) return BadInput("the size of its vocabulary is unknown");
  OPMETER_TRY(FindPhases(graph, path, decoder));
  decoder.shares_cache = decoder.can_share_cache && config.shares_cache.value_or(true);
  return decoder;
}

}  // namespace

void FindDecoder(Model& model, const std::filesystem::path& path) {
  Result<ExportConfig> config = ConfigBeside(path);
  if (config.ok()) model.encoder_length = config->encoder_length;
  const bool has_cache = std::ranges::any_of(model.graph.declared_inputs, [&](const auto& input) {
    return RoleOfInput(input.first, input.second) == Role::kCache &&
           !OutputOfCache(model.graph, input.first).empty();
  });
  if (!has_cache && PartnerOf(path, kWithoutPast, kWithPast).empty()) {
    if (config.ok() && config->is_causal && model.graph.declared_outputs.contains("logits")) {
      model.why_no_decoder =
          "this language model was exported without a KV cache, which makes generating slow, since "
          "each new token runs the whole text again. Export it with one, as `optimum-cli export "
          "onnx --task text-generation-with-past` does";
    }
    return;
  }
  Result<Decoder> decoder =
      config.ok() ? DescribeDecoder(model, path, *config) : std::move(config).status();
  if (decoder.ok()) {
    model.decoder = *std::move(decoder);
  } else {
    model.why_no_decoder =
        fmt::format("the model has a KV cache, but {}", decoder.status().message());
  }
}

}  // namespace opmeter::onnxruntime
