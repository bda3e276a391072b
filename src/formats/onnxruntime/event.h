#pragma once

#include <string_view>

#include "base/clock.h"

namespace opmeter::onnxruntime {

// One event of the profile, as it stands in the file. Names may or may not be escaped.
struct Event {
  std::string_view category;  // Empty for an event that has no duration.
  std::string_view name;
  std::string_view process;
  std::string_view thread;
  Nanos start{};
  Nanos duration{};

  std::string_view type;
  std::string_view provider;
  std::string_view node_index;
  std::string_view input_shapes;  // JSON, such as [{"float":[1,3]}].
  std::string_view output_shapes;

  // Of a GPU kernel.
  std::string_view parent_name;
  std::string_view stream;

  void TakeArgument(std::string_view key, std::string_view value) {
    if (key == "op_name") type = value;
    if (key == "provider") provider = value;
    if (key == "parent_name") parent_name = value;
    if (key == "stream") stream = value;
    if (key == "node_index") node_index = value;
    if (key == "input_type_shape") input_shapes = value;
    if (key == "output_type_shape") output_shapes = value;
  }

  bool has_no_output() const {
    return !output_shapes.empty() && !output_shapes.starts_with("[{") &&
           output_shapes.find('{') == std::string_view::npos;
  }
};

}  // namespace opmeter::onnxruntime
