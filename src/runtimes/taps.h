#pragma once

#include <filesystem>
#include <span>
#include <string>
#include <vector>

#include "core/graph/graph.h"
#include "core/tensor/scale.h"
#include "runtimes/options.h"

// A tap is an inner tensor that a copy of the model also gives as an output.
namespace opmeter {

struct Tap {
  std::string tensor;
  // If it is given, the tensor's consumers read an input of this rank instead, and so see no error
  // of the layers before them.
  std::optional<std::size_t> cut_rank;
  // The input is then added to the tensor, which is no output. Only `optimize` asks for this.
  bool adds = false;
};

struct TappedModel {
  std::vector<std::string> parts;    // Its other files, which are beside it.
  std::vector<std::string> outputs;  // For each tap, the name under which it comes out.
  std::vector<std::string> inputs;   // For each tap, the name of its input. Empty if it is not cut.
  Scales scales;
};

struct Tappable {
  std::string tensor;
  std::string name;  // Of the float tensor that it stands for, if it is quantised.
};

struct Tapper {
  // The graph that a session runs. It is an error if the model's format allows no tap.
  Result<const Graph*> (*graph)(const Model& model, const Options& options);
  // The tensors that a tap leaves fused as they are. `executed` is null if no graph was saved.
  std::vector<Tappable> (*list)(const Graph& graph, const Graph* executed);
  // Switches off the layouts that hide tensors, and keeps the fusions. It may be null.
  void (*keep_layouts)(Options& options);
  Result<TappedModel> (*write)(const std::filesystem::path& model, const Options& options,
                               std::span<const Tap> taps, const std::filesystem::path& copy);
};

}  // namespace opmeter
