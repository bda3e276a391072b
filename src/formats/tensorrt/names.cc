#include "formats/tensorrt/names.h"

namespace opmeter::tensorrt {
namespace {

bool IsReformat(std::string_view name) {
  // Older versions write "conv1 input reformatter 0".
  const std::string_view stem = name.substr(0, name.find_last_not_of("0123456789") + 1);
  return name.starts_with("Reformatting CopyNode for ") || stem.ends_with(" input reformatter ") ||
         stem.ends_with(" output reformatter ");
}

}  // namespace

Operator OperatorNamed(std::string_view name) {
  Operator op;
  op.name = name;
  op.backend = "TensorRT";
  if (IsReformat(name)) {
    op.type = "Reformat";
    op.link = Link::kInserted;
  }
  return op;
}

}  // namespace opmeter::tensorrt
