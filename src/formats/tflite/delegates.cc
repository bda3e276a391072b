#include "formats/tflite/delegates.h"

#include <array>
#include <utility>

#include "formats/text.h"

namespace opmeter::tflite {

std::optional<std::string_view> DelegateOf(std::string_view type) {
  using Name = std::pair<std::string_view, std::string_view>;
  constexpr auto kNames = std::to_array<Name>({{"TfLiteXNNPack", kXnnpack},
                                               {"TfLiteGpu", "GPU"},
                                               {"TfLiteMetal", "Metal"},
                                               {"TfLiteNnapi", "NNAPI"},
                                               {"TfLiteCoreMl", "CoreML"},
                                               {"TfLiteHexagon", "Hexagon"},
                                               {"TfLiteFlex", "Flex"},
                                               {"edgetpu-custom-op", "EdgeTPU"},
                                               {"LITERT_WEBGPU", kWebGpu},
                                               {"LITERT_", kSomeDelegate},
                                               {"DISPATCH_OP", kSomeDelegate},
                                               {"DELEGATE", kSomeDelegate}});
  for (const auto& [start, backend] : kNames) {
    if (type.starts_with(start)) return backend;
  }
  if (type != "ModifyGraphWithDelegate" && (Has(type, "Delegate") || Has(type, "delegate"))) {
    return type;
  }
  return std::nullopt;
}

}  // namespace opmeter::tflite
