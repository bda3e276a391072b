#include "runtimes/onnxruntime/desk/optimize/recipes.h"

#include <fmt/format.h>

#include "runtimes/onnxruntime/desk/optimize/interface.h"

namespace opmeter::onnxruntime {
namespace {

using onnx::patterns::kPatterns;
using onnx::patterns::Pattern;
using Request = nlohmann::json;

bool HasAttention(onnx::stored::Model& model) {
  std::map<std::string, int> counts = onnx::CountOperators(model);
  return counts["Softmax"] > 0 && counts["MatMul"] > 2;
}

std::vector<Method> ExactMethods(onnx::stored::Model& model, std::string_view for_runtime_ops) {
  const std::int64_t opset = onnx::OpsetOf(model);
  std::vector<Method> methods = {
      {.recipe = {"initializers as constants"}, .frees_initializers = true},
      {.recipe = {"fixed sizes", kFixSizes}, .fixes_sizes = true, .tool = {{"tool", "simplify"}}}};
  // These fusions look for the exporter's own spelling, so they come before other changes to it.
  if (HasAttention(model))
    methods.push_back(
        {.recipe = {"attention fusions", for_runtime_ops}, .tool = {{"tool", "fuse"}}});
  for (const Pattern& pattern : kPatterns) {
    const std::string name(pattern.name);
    methods.push_back({.recipe = {name, "", {name}}, .patterns = {&pattern}});
  }
  methods.push_back({.recipe = {"simplify"}, .tool = {{"tool", "simplify"}}});
  for (const Pattern& pattern : kPatterns) {
    if (pattern.own_operator <= opset) continue;
    methods.push_back({.recipe = {fmt::format("{} of opset {}", pattern.name, pattern.own_operator),
                                  kAllowNewerOpset,
                                  {std::string(pattern.name)}},
                       .tool = {{"tool", "convert"}, {"opset", pattern.own_operator}},
                       .patterns = {&pattern}});
  }
  return methods;
}

std::vector<Method> LossyMethods(std::int64_t opset, std::string_view for_runtime_ops,
                                 bool is_decoder) {
  constexpr std::int64_t kOpsetOfInt8 = 11;
  constexpr std::int64_t kOpsetOfChannelScales = 13;
  std::vector<Method> methods;
  Recipe family;
  Request usual;
  const auto add = [&](std::string_view settings, const Request& changes, std::int64_t least) {
    Method& method = methods.emplace_back(Method{.recipe = family, .tool = usual});
    method.recipe.name = fmt::format("{}, {}", family.family, settings);
    method.tool.update(changes);
    // A recipe names one flag, so one that would need two is left out.
    if (opset >= least) return;
    if (!family.needs.empty()) return methods.pop_back();
    method.recipe.needs = kAllowNewerOpset;
    method.tool["opset"] = least;
  };

  // ConvInteger has no fast kernel, so convolutions are left to the static recipes.
  family = {.types = " MatMul Gemm Attention ", .family = "dynamic int8"};
  usual = {{"tool", "dynamic"}, {"per_channel", true}, {"reduce_range", false}, {"signed", true}};
  add("per channel", {{"per_channel", true}}, kOpsetOfInt8);
  // Without VNNI, x86's products of unsigned and signed bytes saturate. These two avoid that.
  add("reduced range", {{"reduce_range", true}}, kOpsetOfInt8);
  add("unsigned", {{"signed", false}}, kOpsetOfInt8);
  add("per tensor", {{"per_channel", false}}, kOpsetOfInt8);

  family = {.needs = for_runtime_ops, .types = " LSTM ", .family = "dynamic int8 with LSTM"};
  usual["lstm"] = true;
  add("per channel", {{"per_channel", true}}, kOpsetOfInt8);
  add("reduced range", {{"reduce_range", true}}, kOpsetOfInt8);

  if (is_decoder) {
    family = {.needs = for_runtime_ops, .types = " MatMul ", .family = "4-bit weights"};
    usual = {{"tool", "blocks"}, {"bits", 4}, {"block", 32}, {"symmetric", false}};
    add("blocks of 32", {{"block", 32}}, 0);
    add("blocks of 128", {{"block", 128}, {"symmetric", true}}, 0);
    family.family = "8-bit weights";
    add("blocks of 128", {{"bits", 8}, {"block", 128}, {"symmetric", true}}, 0);
    return methods;
  }
  family = {.types = " Conv MatMul Gemm ", .family = "static int8", .calibrates = true};
  const bool has_channel_scales = opset >= kOpsetOfChannelScales;
  usual = {{"tool", "static"}, {"per_channel", has_channel_scales}, {"reduce_range", false},
           {"signed", false},  {"calibration", "MinMax"},           {"only_products", false}};
  add("per channel", {{"per_channel", true}}, kOpsetOfChannelScales);
  add("per tensor", {{"per_channel", false}}, kOpsetOfInt8);
  add("percentile", {{"calibration", "Percentile"}}, kOpsetOfInt8);
  add("reduced range", {{"reduce_range", true}}, kOpsetOfInt8);
  add("only products", {{"only_products", true}}, kOpsetOfInt8);
  add("signed", {{"signed", true}}, kOpsetOfInt8);
  return methods;
}

}  // namespace

Methods MethodsFor(onnx::stored::Model& model, bool is_decoder) {
  const std::string_view for_runtime_ops =
      onnx::DomainsOf(model).contains("com.microsoft") ? "" : kAllowRuntimeOps;
  // The quantiser takes only initializers for weights, and fuses no normalisation into them. It
  // would turn each Gemm back into a MatMul.
  const Pattern& scales =
      *std::ranges::find(kPatterns, &onnx::patterns::MatchScaledConvolution, &Pattern::match);
  Methods methods = {ExactMethods(model, for_runtime_ops),
                     LossyMethods(onnx::OpsetOf(model), for_runtime_ops, is_decoder),
                     {{.recipe = {"preparation"},
                       .frees_initializers = true,
                       .tool = {{"tool", "prepare"}},
                       .patterns = {&scales}}}};
  for (auto* list : {&methods.exact, &methods.lossy, &methods.preparation}) {
    for (Method& method : *list) method.recipe.uses_tools = !method.tool.is_null();
  }
  return methods;
}

}  // namespace opmeter::onnxruntime
