#include "runtimes/onnxruntime/desk/optimize/workshop.h"

#include <fmt/format.h>

#include "core/io/temp_dir.h"
#include "runtimes/onnxruntime/desk/export_folder.h"
#include "runtimes/onnxruntime/desk/optimize/interface.h"
#include "runtimes/onnxruntime/desk/optimize/recipes.h"
#include "runtimes/onnxruntime/desk/optimize/tools.h"
#include "runtimes/onnxruntime/desk/ort_reader.h"

namespace opmeter::onnxruntime {
namespace {

// The quantiser can leave out only nodes that have names. These are the names that reports show.
void NameNodes(onnx::stored::Model& model) {
  onnx::ForEachGraph(*model.mutable_graph(), [](onnx::stored::Graph& graph) {
    std::set<std::string> taken;
    for (const onnx::stored::Node& node : graph.nodes()) taken.insert(node.name());
    for (onnx::stored::Node& node : *graph.mutable_nodes()) {
      if (!node.name().empty() || node.outputs().empty()) continue;
      node.set_name(node.outputs(0));
      while (!taken.insert(node.name()).second) *node.mutable_name() += '_';
    }
  });
}

class OnnxWorkshop final : public Workshop {
 public:
  OnnxWorkshop(TempDir folder, Methods methods) : folder_(std::move(folder)) {
    for (const auto& [from, to] : {std::pair(&methods.exact, &exact_),
                                   {&methods.lossy, &lossy_},
                                   {&methods.preparation, &preparation_}}) {
      for (const Method& method : *from) {
        to->push_back(method.recipe);
        methods_[method.recipe.name] = method;
      }
    }
  }

  Status CheckTools() override {
    if (!python_.empty()) return {};
    OPMETER_ASSIGN(python_, FindTools());
    return {};
  }

  const std::vector<Recipe>& exact() const override { return exact_; }
  const std::vector<Recipe>& lossy() const override { return lossy_; }
  const std::vector<Recipe>& preparation() const override { return preparation_; }

  Result<Path> Make(const Path& from, std::span<const Recipe> recipes,
                    const Ingredients& ingredients) override {
    OPMETER_ASSIGN(onnx::File file, onnx::LoadFile(from));
    // New initializers would have to be listed as inputs there.
    if (file.model.ir_version() < onnx::kFirstToOverride)
      onnx::MakeInitializersConstant(file.model);
    bool has_changed = false;
    for (const Recipe& recipe : recipes) {
      OPMETER_ASSIGN(const bool changes, CarryOut(methods_.at(recipe.name), ingredients, file));
      has_changed |= changes;
    }
    if (!has_changed) return Path();
    Path copy = folder_.path() / fmt::format("{}.onnx", ++copies_);
    OPMETER_TRY(onnx::SaveFile(std::move(file), copy).WithContext("in TMPDIR"));
    return copy;
  }

  void Discard(const Path& copy) override {
    std::error_code absent;
    for (const Path& file : FilesOf(copy)) remove(file, absent);
  }

  std::vector<Path> FilesOf(const Path& to) const override { return {to, onnx::DataFileOf(to)}; }

  Status Publish(const Path& copy, const Path& to) override {
    OPMETER_ASSIGN(onnx::File file, onnx::LoadFile(copy));
    return onnx::SaveFile(std::move(file), to);
  }

 private:
  // Whether it changed the model.
  Result<bool> CarryOut(const Method& method, const Ingredients& ingredients, onnx::File& file) {
    bool has_changed = method.frees_initializers && onnx::MakeInitializersConstant(file.model);
    if (method.fixes_sizes) {
      if (!onnx::FixSizes(ingredients, file.model)) return false;
      has_changed = true;
    }
    if (!method.tool.is_null()) {
      const std::map<std::string, int> before = onnx::CountOperators(file.model);
      OPMETER_TRY(UseTool(method, ingredients, file));
      has_changed |= method.tool["tool"] == "prepare" || onnx::CountOperators(file.model) != before;
    }
    for (const onnx::patterns::Pattern* pattern : method.patterns)
      has_changed |= onnx::patterns::Apply(*pattern, file.model);
    return has_changed;
  }

  // Tools write beside the model that they read, so each gets its own copy in its own folder.
  Status UseTool(const Method& method, const Ingredients& ingredients, onnx::File& file) {
    OPMETER_TRY(CheckTools());
    OPMETER_ASSIGN(const TempDir bench, TempDir::CreateAt(folder_.path() / "tool-"));
    const Path from = bench.path() / "from.onnx";
    const Path to = bench.path() / "to.onnx";
    NameNodes(file.model);
    onnx::File copy = file;
    if (method.recipe.family.empty()) onnx::RemoveDefaults(copy.model);
    OPMETER_TRY(onnx::SaveFile(std::move(copy), from).WithContext("in TMPDIR"));
    nlohmann::json request = method.tool;
    request["left_in_float"] = ingredients.left_in_float;
    if (method.recipe.calibrates)
      std::filesystem::create_directory_symlink(ingredients.samples, bench.path() / "samples");
    OPMETER_TRY(RunTool(python_, request, from, to, ingredients.patience));
    OPMETER_ASSIGN(onnx::File made, onnx::LoadFile(to));
    return onnx::TakeGraph(std::move(made.model), method.recipe.needs, file.model);
  }

  TempDir folder_;
  std::map<std::string, Method> methods_;
  std::vector<Recipe> exact_;
  std::vector<Recipe> lossy_;
  std::vector<Recipe> preparation_;
  std::string python_;
  int copies_ = 0;
};

}  // namespace

Result<std::unique_ptr<Workshop>> OpenWorkshop(const std::filesystem::path& path,
                                               const Model& model) {
  if (model.format == ort::kOrtFormat)
    return Unsupported("a file in the ORT format cannot be changed; give the .onnx file");
  OPMETER_ASSIGN(TempDir folder, TempDir::Create());
  OPMETER_TRY(CopyConfigs(path, folder.path()));
  OPMETER_ASSIGN(onnx::File file, onnx::LoadFile(path));
  return std::make_unique<OnnxWorkshop>(std::move(folder),
                                        MethodsFor(file.model, model.decoder.has_value()));
}

}  // namespace opmeter::onnxruntime
