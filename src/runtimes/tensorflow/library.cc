#include "runtimes/tensorflow/library.h"

#include <dlfcn.h>
#include <fmt/format.h>

#include <cstdlib>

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
  void* handle = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (handle == nullptr) return BadInput(dlerror()).WithContext("cannot load the runtime");
  if (dlsym(handle, abi::kRun.name) == nullptr) {
    return BadInput(
        fmt::format("{} is not TensorFlow's C library: it has no {}; the wheel tensorflow holds "
                    "libtensorflow_cc.so.2",
                    path, abi::kRun.name));
  }
  return Library(handle);
}

void* Library::Find(const char* name) const {
  void* function = dlsym(handle_, name);
  // opmeter reports the worker's last words.
  if (function == nullptr) {
    fmt::print(stderr, "this TensorFlow has no {}; run `pip install -U tensorflow`\n", name);
    std::_Exit(EXIT_FAILURE);
  }
  return function;
}

Status Library::Check(const abi::Error* error) const {
  const int code = (*this)[abi::kGetCode](error);
  if (code == 0) return {};
  return {code == abi::kOutOfMemory ? Code::kTooLarge : Code::kFailed, Origin::kRuntime,
          OneLine((*this)[abi::kMessage](error))};
}

}  // namespace opmeter::tensorflow
