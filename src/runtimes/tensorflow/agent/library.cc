#include "runtimes/tensorflow/agent/library.h"

#include <fmt/format.h>

namespace opmeter::tensorflow {
namespace {

// TensorFlow's messages have several lines, and can go on to list every kernel or a Python stack.
std::string OneLine(std::string_view message) {
  constexpr std::size_t kLongest = 600;
  std::string line;
  for (const char c : message) {
    if (line.size() == kLongest) return line + "...";
    if (c != '\n' && c != '\t' && c != ' ') {
      line += c;
    } else if (!line.ends_with(' ')) {
      line += ' ';
    }
  }
  return line.substr(0, line.find_last_not_of(' ') + 1);
}

}  // namespace

Result<Library> Library::Open(const std::string& path) {
  OPMETER_ASSIGN(const SharedLibrary library, SharedLibrary::Open(path));
  if (!library.Has(abi::kRun.name)) {
    return BadInput(
        fmt::format("{} is not TensorFlow's C library: it has no {}; the wheel tensorflow holds "
                    "libtensorflow_cc.so.2",
                    path, abi::kRun.name));
  }
  return Library(library);
}

Status Library::Check(const abi::Error* error) const {
  const int code = (*this)[abi::kGetCode](error);
  if (code == 0) return {};
  return {code == abi::kOutOfMemory ? Code::kTooLarge : Code::kFailed, Origin::kRuntime,
          OneLine((*this)[abi::kMessage](error))};
}

}  // namespace opmeter::tensorflow
