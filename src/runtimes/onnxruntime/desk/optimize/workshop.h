#pragma once

#include <memory>

#include "core/graph/graph.h"
#include "runtimes/workshop.h"

namespace opmeter::onnxruntime {

Result<std::unique_ptr<Workshop>> OpenWorkshop(const std::filesystem::path& path,
                                               const Model& model);

}  // namespace opmeter::onnxruntime
