#pragma once

#include <array>
#include <string>

namespace opmeter::onnx {

// Of an element type, by its number in ONNX and ORT files.
inline std::string TypeName(int number) {
  constexpr auto kNames = std::to_array<const char*>(
      {"unknown",        "float32",  "uint8",        "int8",           "uint16",
       "int16",          "int32",    "int64",        "string",         "bool",
       "float16",        "float64",  "uint32",       "uint64",         "complex64",
       "complex128",     "bfloat16", "float8e4m3fn", "float8e4m3fnuz", "float8e5m2",
       "float8e5m2fnuz", "uint4",    "int4",         "float4e2m1",     "float8e8m0",
       "uint2",          "int2"});
  return kNames[number > 0 && number < std::ssize(kNames) ? number : 0];
}

}  // namespace opmeter::onnx
