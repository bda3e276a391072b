// Applies one pattern with no race, for tests/e2e/test_patterns.py: rewrite PATTERN MODEL...
// Each model that it changes is saved as MODEL.out.

#include <algorithm>
#include <span>

#include "runtimes/onnxruntime/desk/onnx_file.h"
#include "runtimes/onnxruntime/desk/patterns/patterns.h"

int main(int argc, char** argv) {
  using namespace opmeter::onnx;
  const std::vector<std::string> words(argv, argv + argc);
  const auto* const pattern =
      std::ranges::find(patterns::kPatterns, words.at(1), &patterns::Pattern::name);
  if (pattern == patterns::kPatterns.end()) return 2;
  for (const std::string& path : std::span(words).subspan(2)) {
    opmeter::Result<File> file = LoadFile(path);
    if (patterns::Apply(*pattern, file->model) && !SaveFile(*std::move(file), path + ".out").ok())
      return 1;
  }
  return 0;
}
