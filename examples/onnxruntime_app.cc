// The always-on mode in an ONNX Runtime app: onnxruntime_app MODEL.onnx FILE.opr [wait]
// The model has one input of floats, and its free sizes are given 1. With "wait" the app then stays
// until Enter is pressed, so that its recording can be read while it is live, or after a kill.
#include <onnxruntime_cxx_api.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <iostream>
#include <opmeter/opmeter.hpp>

namespace {

// opmeter takes UTF-8 everywhere, while ONNX Runtime takes UTF-16 on Windows.
std::string Utf8(const std::filesystem::path& path) {
  const auto text = path.u8string();
  return {text.begin(), text.end()};
}

void Serve(const ORTCHAR_T* model, const ORTCHAR_T* recording, bool waits) {
#if defined(_WIN32)
  _putenv_s("ORT_DISABLE_TELEMETRY", "1");
#else
  setenv("ORT_DISABLE_TELEMETRY", "1", 1);
#endif
  opmeter::ThrowIfError(opmeter_recording_start(Utf8(recording).c_str(), 0));

  Ort::Env env;
  env.DisableTelemetryEvents();
  Ort::SessionOptions session_options;
  const std::string model_path = Utf8(model);
  const opmeter_session_options options = opmeter_session_defaults(model_path.c_str());
  opmeter_session* hook = nullptr;
  opmeter::ThrowIfError(
      opmeter_ort_prepare(OrtGetApiBase(), env, session_options, &options, &hook));
  const opmeter::OwnedSession owner(hook);
  Ort::Session session(env, model, session_options);
  opmeter_ort_created(hook, session, nullptr);

  Ort::AllocatorWithDefaultOptions allocator;
  const Ort::AllocatedStringPtr input_name = session.GetInputNameAllocated(0, allocator);
  const Ort::AllocatedStringPtr output_name = session.GetOutputNameAllocated(0, allocator);
  const char* input_names[] = {input_name.get()};
  const char* output_names[] = {output_name.get()};
  std::vector<int64_t> shape = session.GetInputTypeInfo(0).GetTensorTypeAndShapeInfo().GetShape();
  std::replace(shape.begin(), shape.end(), -1, 1);
  Ort::Value input = Ort::Value::CreateTensor<float>(allocator, shape.data(), shape.size());

  for (int request = 0; request < 100; ++request) {
    {
      OPMETER_SCOPE("preprocess");
      std::fill_n(input.GetTensorMutableData<float>(),
                  input.GetTensorTypeAndShapeInfo().GetElementCount(), 0.5F);
    }
    const OrtValue* inputs[] = {input};
    OrtValue* output = nullptr;
    Ort::ThrowOnError(
        opmeter_ort_run(hook, session, nullptr, input_names, inputs, 1, output_names, 1, &output));
    const Ort::Value result(output);
  }
  if (waits) {
    std::cout << "waiting\n" << std::flush;
    std::cin.get();
  }
}

}  // namespace

#if defined(_WIN32)
int wmain(int argc, wchar_t** argv) {
#else
int main(int argc, char** argv) {
#endif
  try {
    if (argc < 3) throw std::invalid_argument("usage: onnxruntime_app MODEL.onnx FILE.opr [wait]");
    Serve(argv[1], argv[2], argc > 3);
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}
