#include "runtimes/onnxruntime/desk/tokenizer.h"

#include <fstream>
#include <iterator>
#include <sstream>

#include "core/io/subprocess.h"
#include "core/io/temp_dir.h"
#include "runtimes/onnxruntime/desk/export_folder.h"

namespace opmeter::onnxruntime {

Result<std::vector<std::int32_t>> Tokenise(const std::filesystem::path& model,
                                           const std::string& text) {
  constexpr const char* kScript = R"(
import sys
sys.path = list(filter(None, sys.path))  # Without the working folder.
try:
    from tokenizers import Tokenizer
except ImportError:
    sys.exit()
try:
    tokenizer = Tokenizer.from_file(sys.argv[1])
    if hasattr(tokenizer, "compile"):  # From version 1.0.
        tokenizer.truncation = tokenizer.padding = None
        tokenizer = tokenizer.compile()
    else:
        tokenizer.no_truncation()
        tokenizer.no_padding()
    print("ok", *tokenizer.encode(open(sys.argv[2], "rb").read().decode()).ids)
except Exception as error:
    print("error", error, end="")
)";
  const std::filesystem::path tokenizer = FileBeside(model, kTokenizer);
  if (tokenizer.empty()) return NotFound("there is no tokenizer.json beside the model");
  OPMETER_ASSIGN(const TempDir folder, TempDir::Create());
  const std::filesystem::path file = folder.path() / "text";
  if (!(std::ofstream(file) << text << std::flush)) return SystemError(errno, file.native());
  for (const std::string& python : Pythons()) {
    const Result<std::string> answer = CaptureOutput({python, "-c", kScript, tokenizer, file});
    if (!answer.ok() || answer->empty()) continue;
    std::istringstream words(*answer);
    if (std::string word; words >> word && word == "ok")
      return std::vector<std::int32_t>(std::istream_iterator<std::int32_t>(words), {});
    return BadInput(answer->substr(answer->find(' ') + 1)).WithContext(tokenizer.native());
  }
  return NotFound(
      "reading tokenizer.json needs the Python package tokenizers; run `pip install tokenizers`");
}

}  // namespace opmeter::onnxruntime
