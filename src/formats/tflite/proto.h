#pragma once

#include <string_view>

#include "base/result.h"
#include "formats/tflite/benchmark.h"

// What --op_profiling_output_mode=proto writes.
namespace opmeter::tflite {

// The format has no magic, so this parses the bytes and looks for a timed operator.
bool IsBinaryProto(std::string_view bytes);

Result<Benchmark> ReadBinaryProto(std::string_view bytes);

// Reads the `runtime_profile { ... }` at `start`, and gives its end.
Result<std::size_t> ReadTextProto(std::string_view text, std::size_t start, Benchmark& benchmark);

}  // namespace opmeter::tflite
