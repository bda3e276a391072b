#pragma once

#include <string>

namespace opmeter::tflite {

// The name of a builtin operator, as LiteRT's profiler gives it, or "BUILTIN_300" for a newer one.
std::string BuiltinName(int number);

}  // namespace opmeter::tflite
