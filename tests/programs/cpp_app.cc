// Runs a model with an input x of Nx64 in every way that C++ can, and prints the results.
#include <onnxruntime_cxx_api.h>

#include <array>
#include <cstdio>
#include <future>
#include <thread>
#include <vector>

namespace {

constexpr const char* kInput = "x";
constexpr const char* kOutput = "y";

Ort::Value Ones(std::int64_t rows, std::int64_t columns = 64) {
  const std::array shape = {rows, columns};
  Ort::Value value =
      Ort::Value::CreateTensor<float>(Ort::AllocatorWithDefaultOptions(), shape.data(), 2);
  std::fill_n(value.GetTensorMutableData<float>(), rows * columns, 1.0F);
  return value;
}

float RunOnce(Ort::Session& session, const Ort::RunOptions& options, const Ort::Value& input) {
  return *session.Run(options, &kInput, &input, 1, &kOutput, 1)[0].GetTensorData<float>();
}

void RunEveryWay(const char* model) {
  const Ort::Env env;
  Ort::SessionOptions options;
  options.SetIntraOpNumThreads(2);
  Ort::Session session(env, model, options.Clone());
  for (const Ort::ConstEpDevice& device : env.GetEpDevices()) std::puts(device.EpName());
  const Ort::RunOptions own;
  for (int i = 0; i < 10; ++i) std::printf("%a\n", RunOnce(session, own, Ones(1)));

  Ort::IoBinding binding(session);
  binding.BindInput(kInput, Ones(2));
  binding.BindInput(kInput, Ones(3));
  binding.BindOutput(kOutput, Ort::MemoryInfo::CreateCpu(OrtArenaAllocator, OrtMemTypeDefault));
  session.Run(Ort::RunOptions(nullptr), binding);
  std::printf("%a\n", *binding.GetOutputValues()[0].GetTensorData<float>());

  std::promise<float> promise;
  const Ort::Value input = Ones(5);
  Ort::Value output(nullptr);
  const auto done = [](void* result, OrtValue** outputs, std::size_t, OrtStatus*) {
    static_cast<std::promise<float>*>(result)->set_value(
        *Ort::ConstValue(outputs[0]).GetTensorData<float>());
  };
  session.RunAsync(own, &kInput, &input, 1, &kOutput, &output, 1, done, &promise);
  std::printf("%a\n", promise.get_future().get());

  {
    const Ort::RunOptions shared;
    std::array<std::jthread, 4> threads;
    for (std::jthread& thread : threads) {
      thread = std::jthread([&] {
        for (int i = 0; i < 200; ++i) RunOnce(session, shared, Ones(4));
      });
    }
  }
  RunOnce(session, own, Ones(1, 3));
}

}  // namespace

int main(int /*argc*/, char** argv) {
  try {
    RunEveryWay(argv[1]);
  } catch (const std::exception& error) {
    std::puts(error.what());
  }
}
