#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/result.h"
#include "core/graph/graph.h"
#include "core/profile/profile.h"
#include "core/tensor/tensor.h"

namespace opmeter {

struct InputFile {
  std::string name;            // The input that it is for. Empty if the file itself must say.
  std::filesystem::path path;  // A file, or a folder with one for each input.
  std::optional<Tensor>
      tensor;  // In place of the file's content. The path then says where it is from.
};

// A flag that sets something of one input or dimension.
struct InputFlag {
  std::string flag;
  std::string name;
  std::string value;

  // "--flag name=value", quoted where a shell needs it.
  std::string Text() const;
  bool operator==(const InputFlag&) const = default;
};

inline InputFlag FileFlag(const std::string& input) { return {"--input", input, "FILE.npy"}; }

struct InputRequest {
  std::vector<InputFile> files;
  std::map<std::string, Shape> shapes;
  std::map<std::string, std::int64_t> dimensions;
  std::map<std::string, std::string> values;  // As typed, such as "1024,1024".
  // A recorded run's shapes, for the inputs that no flag gives. Those with no name are in the
  // model's order.
  std::vector<std::pair<std::string, Shape>> recorded;
  std::uint64_t seed = 0;
  std::optional<std::int64_t> free_size;  // Replaces the usual guesses of lengths and image sides.
  std::optional<std::int64_t> encoder_length;  // Replaces the usual guess of that.
  bool zero_ids = false;     // In place of random integers, which the model may find out of range.
  std::optional<Step> step;  // With this, `files` holds the tensors of runtimes/steps.h.
};

struct Inputs {
  std::vector<Tensor> tensors;
  std::vector<InputFacts> facts;
  std::map<std::string, std::int64_t> dimensions;
  std::vector<InputFlag> guessed;      // The sizes and values that chose the workload.
  std::vector<std::string> generated;  // The inputs whose values were made up.
  std::vector<Warning> warnings;
  std::optional<Step> step;
};

std::uint64_t CountElements(const Inputs& inputs);
// By the number of elements.
std::size_t PlaceOfLargest(std::span<const Inputs> samples);

// Reads the inputs that were given, and makes the others, valid for their roles. The same request
// gives the same values on every machine.
Result<Inputs> MakeInputs(const std::vector<TensorSpec>& specs, const Model& model,
                          const InputRequest& request);

// Such as "input ids=1x128 mask=1x128", shortened if there are many.
std::string DescribeShapes(const Inputs& inputs);

}  // namespace opmeter
