#pragma once

#include <string_view>
#include <vector>

#include "base/result.h"
#include "formats/tflite/benchmark.h"

// What benchmark_model prints, and the CSV file that has the same lines.
namespace opmeter::tflite {

// False for TensorFlow's own summary, which has the same tables.
bool IsLog(std::string_view text);

// The benchmarks that have operators, of which there is at least one.
Result<std::vector<Benchmark>> ReadLog(std::string_view text);

}  // namespace opmeter::tflite
