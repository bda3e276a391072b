#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/io/subprocess.h"
#include "core/tensor/tensor.h"

namespace opmeter {

// The flags that let a model change how it can be deployed, without their leading "--".
inline constexpr std::string_view kAllowNewerOpset = "allow-newer-opset";
inline constexpr std::string_view kAllowRuntimeOps = "allow-runtime-ops";
inline constexpr std::string_view kFixSizes = "fix-sizes";

// One way to change a model.
struct Recipe {
  std::string name;
  std::string_view needs;  // One of the flags above, or empty.
  // It speeds up the nodes that these patterns mark (SourceNode::pattern), and those with weights
  // whose type is in `types` (for IsIn). With neither, it could speed up any node.
  std::vector<std::string> patterns;
  std::string_view types;
  std::string_view family;  // Of a lossy recipe. The others in its family differ in settings.
  bool calibrates = false;
  bool uses_tools = false;
};

// What some recipes need to know.
struct Ingredients {
  std::vector<std::string> left_in_float;                // Nodes.
  std::filesystem::path samples;                         // A folder of .npz files to calibrate on.
  std::map<std::string, std::vector<Dimension>> inputs;  // With the sizes to fix.
  Patience patience;                                     // With each tool.
};

// Makes changed copies of one model, in a folder of its own. It judges none of them. A copy has the
// model's inputs, outputs and metadata, and unless its recipe needs a flag, its kinds of operators.
class Workshop {
 public:
  using Path = std::filesystem::path;
  virtual ~Workshop() = default;

  // An error that says what to install, if recipes that use tools cannot run.
  virtual Status CheckTools() = 0;
  virtual const std::vector<Recipe>& exact() const = 0;  // In the order in which to try them.
  virtual const std::vector<Recipe>& lossy() const = 0;  // Each family's usual settings first.
  // Exact recipes without which the lossy ones would pass over some layers.
  virtual const std::vector<Recipe>& preparation() const = 0;

  // The path of the new copy, which is empty if the recipes change nothing.
  virtual Result<Path> Make(const Path& from, std::span<const Recipe> recipes,
                            const Ingredients& ingredients) = 0;
  virtual void Discard(const Path& copy) = 0;

  // Every file that Publish may write.
  virtual std::vector<Path> FilesOf(const Path& to) const = 0;
  virtual Status Publish(const Path& copy, const Path& to) = 0;
};

}  // namespace opmeter
