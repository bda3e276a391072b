#pragma once

#include <cstdint>
#include <string_view>

#include "base/clock.h"

namespace opmeter::onnxruntime {

// One event of the profile. The views last until the next event is read.
struct Event {
  std::string_view category;
  std::string_view name;
  bool name_is_verbatim = false;  // As it stands between the quotes, which may or may not be JSON.
  std::int64_t process = 0;
  std::int64_t thread = 0;
  Nanos start{};
  Nanos duration{};

  std::string_view type;
  std::string_view provider;
  std::string_view node_index;
  std::string_view input_shapes;  // JSON, such as [{"float":[1,3]}].
  bool has_no_output = false;

  // Of a GPU kernel.
  std::string_view parent_name;
  std::string_view stream;
};

}  // namespace opmeter::onnxruntime
