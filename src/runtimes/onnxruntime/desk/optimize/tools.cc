#include "runtimes/onnxruntime/desk/optimize/tools.h"

#include <cerrno>
#include <fstream>

#include "core/io/subprocess.h"

namespace opmeter::onnxruntime {
namespace {

std::string ToolScript() { return Prefix() / "share/opmeter/onnx_tools.py"; }

}  // namespace

Result<std::string> FindTools() {
  for (const std::string& python : Pythons()) {
    const Result<std::string> answer = CaptureOutput({python, ToolScript()});
    if (answer.ok() && *answer == "ok") return python;
  }
  return NotFound(
      "the simplifier and the quantiser are missing; run `pip install "
      "'opmeter[optimize]'`");
}

Status RunTool(const std::string& python, const nlohmann::json& request,
               const std::filesystem::path& from, const std::filesystem::path& to,
               const Patience& patience) {
  // A list of nodes can be longer than an argument may be.
  const std::filesystem::path file = to.parent_path() / "request.json";
  if (!(std::ofstream(file) << request.dump(-1, ' ', true, nlohmann::json::error_handler_t::replace)
                            << std::flush))
    return SystemError(errno, file.native());
  OPMETER_ASSIGN(const std::string answer,
                 CaptureOutput({python, ToolScript(), file, from, to}, patience));
  if (answer == "ok") return {};
  return {Code::kFailed, Origin::kRuntime,
          "the step's Python tool failed on this model: " +
              (answer.empty() ? "it crashed, or ran out of memory" : answer)};
}

}  // namespace opmeter::onnxruntime
