// What the bare loops over the three runtimes share.
#pragma once

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <cstdlib>
#include <exception>
#include <fstream>
#include <iostream>
#include <span>
#include <string>
#include <vector>

namespace bare {

using Clock = std::chrono::steady_clock;

struct Array {
  std::string name;
  int onnx_type = 0;
  std::vector<std::int64_t> shape;
  std::string bytes;
};

// A file of "name onnx_type rank sizes... byte_count\n", each followed by its bytes.
inline std::vector<Array> ReadArrays(const char* path) {
  std::ifstream file(path, std::ios::binary);
  std::vector<Array> arrays;
  Array array;
  for (std::size_t rank = 0; file >> array.name >> array.onnx_type >> rank;) {
    array.shape.resize(rank);
    for (std::int64_t& size : array.shape) file >> size;
    std::streamsize bytes = 0;
    (file >> bytes).ignore();
    array.bytes.resize(bytes);
    file.read(array.bytes.data(), bytes);
    arrays.push_back(array);
  }
  return arrays;
}

// In nanoseconds.
inline void PrintMedian(std::vector<Clock::duration> times) {
  std::ranges::sort(times);
  std::cout << std::chrono::nanoseconds(times[times.size() / 2]).count() << '\n';
}

// A fifth as many runs come first, as warm-up.
void PrintMedian(int runs, auto run) {
  std::vector<Clock::duration> times;
  for (int i = -runs / 5; i < runs; ++i) {
    const Clock::time_point start = Clock::now();
    run();
    if (i >= 0) times.push_back(Clock::now() - start);
  }
  PrintMedian(std::move(times));
}

inline int Guarded(void (*main)(std::span<char*>), int argc, char** argv) {
  try {
    main({argv, argv + argc});
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return EXIT_FAILURE;
  }
  return EXIT_SUCCESS;
}

}  // namespace bare
