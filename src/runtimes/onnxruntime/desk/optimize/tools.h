#pragma once

#include <filesystem>
#include <nlohmann/json.hpp>
#include <string>

#include "core/io/subprocess.h"

// The Python packages of opmeter[optimize], through bindings/python/opmeter/_onnx_tools.py.
namespace opmeter::onnxruntime {

// An interpreter that has them.
Result<std::string> FindTools();

// The tool reads `from`, writes `to`, and works in their folder.
Status RunTool(const std::string& python, const nlohmann::json& request,
               const std::filesystem::path& from, const std::filesystem::path& to,
               const Patience& patience);

}  // namespace opmeter::onnxruntime
