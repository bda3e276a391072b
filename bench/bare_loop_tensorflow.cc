// The peer: a plain loop over TensorFlow's C API, sharing only its declarations with opmeter.
//
//   bare_loop_tensorflow LIBRARY THREADS RUNS INPUTS MODEL OUTPUT_TENSOR
//
// INPUTS is a file of "tensor onnx_type rank sizes... byte_count\n", each followed by its bytes.
// MODEL is a frozen graph, or a SavedModel's folder. It prints the median latency in nanoseconds.
// A fifth as many runs come first as warm-up.
#include <dlfcn.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <iostream>
#include <iterator>
#include <span>
#include <stdexcept>
#include <string>
#include <vector>

#include "runtimes/tensorflow/abi.h"

namespace {

namespace tf = opmeter::tensorflow::abi;
using Clock = std::chrono::steady_clock;

struct Runtime {
  explicit Runtime(const char* path) : library(dlopen(path, RTLD_NOW)) {
    if (library == nullptr) throw std::runtime_error(dlerror());
    error = (*this)[tf::kNewStatus]();
    graph = (*this)[tf::kNewGraph]();
  }

  template <typename Type>
  Type* operator[](tf::Function<Type> function) const {
    void* address = dlsym(library, function.name);
    if (address == nullptr) throw std::runtime_error(std::string("no ") + function.name);
    return reinterpret_cast<Type*>(address);
  }

  void Check() const {
    if ((*this)[tf::kGetCode](error) != 0) throw std::runtime_error((*this)[tf::kMessage](error));
  }

  tf::Port Find(const std::string& tensor) const {
    const std::size_t colon = tensor.find(':');
    tf::Operation* node = (*this)[tf::kOperationByName](graph, tensor.substr(0, colon).c_str());
    if (node == nullptr) throw std::runtime_error("the graph has no " + tensor);
    return {node, colon == std::string::npos ? 0 : std::stoi(tensor.substr(colon + 1))};
  }

  void* library;
  tf::Error* error = nullptr;
  tf::Graph* graph = nullptr;
};

tf::Session* Open(const Runtime& runtime, const char* model, int threads) {
  // A ConfigProto of intra_op_parallelism_threads alone, as a varint of two bytes.
  const std::array config = {'\x10', static_cast<char>(threads | 0x80),
                             static_cast<char>(threads >> 7)};
  tf::Options* options = runtime[tf::kNewOptions]();
  runtime[tf::kSetConfig](options, config.data(), config.size(), runtime.error);
  runtime.Check();
  if (std::filesystem::is_directory(model)) {
    const char* tag = "serve";
    return runtime[tf::kLoadSavedModel](options, nullptr, model, &tag, 1, runtime.graph, nullptr,
                                        runtime.error);
  }
  std::ifstream file(model, std::ios::binary);
  const std::string bytes(std::istreambuf_iterator<char>(file), {});
  const tf::Buffer buffer{bytes.data(), bytes.size()};
  runtime[tf::kImportGraph](runtime.graph, &buffer, runtime[tf::kNewImportOptions](),
                            runtime.error);
  runtime.Check();
  return runtime[tf::kNewSession](runtime.graph, options, runtime.error);
}

struct Inputs {
  std::vector<tf::Port> ports;
  std::vector<tf::Tensor*> values;
};

Inputs ReadInputs(const Runtime& runtime, const char* path) {
  // TensorFlow's number for each of ONNX's types. Strings are not read.
  constexpr std::array kTypes = {0, 1, 4, 6, 17, 5, 3, 9, 0, 10, 19, 2, 22, 23};
  std::ifstream file(path, std::ios::binary);
  Inputs inputs;
  std::string name;
  for (std::size_t type = 0, rank = 0; file >> name >> type >> rank;) {
    std::vector<std::int64_t> shape(rank);
    for (std::int64_t& size : shape) file >> size;
    std::streamsize bytes = 0;
    (file >> bytes).ignore();
    tf::Tensor* value =
        runtime[tf::kAllocateTensor](kTypes.at(type), shape.data(), static_cast<int>(rank), bytes);
    file.read(static_cast<char*>(runtime[tf::kTensorData](value)), bytes);
    inputs.ports.push_back(runtime.Find(name));
    inputs.values.push_back(value);
  }
  return inputs;
}

void Main(std::span<char*> words) {
  if (words.size() != 7 || std::stoi(words[3]) < 1) {
    throw std::runtime_error(
        "bare_loop_tensorflow LIBRARY THREADS RUNS INPUTS MODEL OUTPUT_TENSOR");
  }
  const Runtime runtime(words[1]);
  tf::Session* session = Open(runtime, words[5], std::stoi(words[2]));
  runtime.Check();
  const Inputs inputs = ReadInputs(runtime, words[4]);
  const tf::Port output = runtime.Find(words[6]);
  const auto run = runtime[tf::kRun];
  const auto release = runtime[tf::kDeleteTensor];
  const auto code_of = runtime[tf::kGetCode];

  const int runs = std::stoi(words[3]);
  std::vector<Clock::duration> times;
  for (int i = -runs / 5; i < runs; ++i) {
    tf::Tensor* result = nullptr;
    const Clock::time_point start = Clock::now();
    run(session, nullptr, inputs.ports.data(), inputs.values.data(),
        static_cast<int>(inputs.ports.size()), &output, &result, 1, nullptr, 0, nullptr,
        runtime.error);
    if (code_of(runtime.error) != 0) runtime.Check();
    release(result);
    const Clock::duration time = Clock::now() - start;
    if (i >= 0) times.push_back(time);
  }
  std::ranges::sort(times);
  std::cout << std::chrono::nanoseconds(times[times.size() / 2]).count() << '\n';
}

}  // namespace

int main(int argc, char** argv) {
  try {
    Main({argv, argv + argc});
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return EXIT_FAILURE;
  }
}
