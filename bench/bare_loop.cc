// The peer: a plain loop over ONNX Runtime's C API.
//
//   bare_loop LIBRARY THREADS RUNS INPUTS MODEL...
//
// INPUTS is a file for bare::ReadArrays. It prints each model's median latency in nanoseconds. A
// fifth as many runs come first as warm-up. Several models take turns in short blocks.
#include "bare_onnxruntime.h"

namespace {

using namespace bare;

void Main(std::span<char*> words) {
  constexpr int kBlock = 20;
  if (words.size() < 6) throw std::runtime_error("bare_loop LIBRARY THREADS RUNS INPUTS MODEL...");
  const Runtime runtime(words[1]);
  const std::vector<Input> inputs = ReadInputs(runtime, words[4]);
  std::vector<Model> models;
  for (const char* path : words.subspan(5))
    models.emplace_back(runtime, path, std::stoi(words[2]), inputs);

  const int runs = std::stoi(words[3]);
  std::vector<Clock::duration> warmup;
  for (Model& model : models) model.Run(runs / 5, warmup);
  std::vector<std::vector<Clock::duration>> latencies(models.size());
  for (int done = 0; done < runs; done += kBlock) {
    for (std::size_t i = 0; i < models.size(); ++i) {
      models[i].Run(std::min(kBlock, runs - done), latencies[i]);
    }
  }
  for (const std::vector<Clock::duration>& times : latencies) PrintMedian(times);
}

}  // namespace

int main(int argc, char** argv) { return bare::Guarded(Main, argc, argv); }
