// The peer: a plain loop over TensorFlow's C API, sharing only its declarations with opmeter.
//
//   bare_loop_tensorflow LIBRARY THREADS RUNS INPUTS MODEL OUTPUT_TENSOR
//
// INPUTS is as for bare_loop, named by tensor. MODEL is a frozen graph, or a SavedModel's folder.
// It prints the median latency in nanoseconds.
#include <dlfcn.h>

#include <array>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <span>
#include <stdexcept>
#include <string>
#include <vector>

#include "bare_loop.h"
#include "runtimes/tensorflow/abi.h"

namespace {

namespace tf = opmeter::tensorflow::abi;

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
  Inputs inputs;
  for (const bare::Array& array : bare::ReadArrays(path)) {
    tf::Tensor* value =
        runtime[tf::kAllocateTensor](kTypes.at(array.onnx_type), array.shape.data(),
                                     static_cast<int>(array.shape.size()), array.bytes.size());
    array.bytes.copy(static_cast<char*>(runtime[tf::kTensorData](value)), array.bytes.size());
    inputs.ports.push_back(runtime.Find(array.name));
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

  bare::PrintMedian(std::stoi(words[3]), [&] {
    tf::Tensor* result = nullptr;
    run(session, nullptr, inputs.ports.data(), inputs.values.data(),
        static_cast<int>(inputs.ports.size()), &output, &result, 1, nullptr, 0, nullptr,
        runtime.error);
    if (code_of(runtime.error) != 0) runtime.Check();
    release(result);
  });
}

}  // namespace

int main(int argc, char** argv) { return bare::Guarded(Main, argc, argv); }
