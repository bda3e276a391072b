// The always-on mode in an ONNX Runtime app: onnxruntime_app MODEL.onnx FILE.opr
// The model has one input of floats, and its free sizes are given 1.
#include <onnxruntime_cxx_api.h>

#include <algorithm>
#include <cstdlib>
#include <iostream>
#include <opmeter/opmeter.hpp>

namespace {

void Serve(const char* model, const char* recording) {
  setenv("ORT_DISABLE_TELEMETRY", "1", 1);
  opmeter::ThrowIfError(opmeter_recording_start(recording, 0));

  Ort::Env env;
  Ort::SessionOptions session_options;
  const opmeter_session_options options = opmeter_session_defaults(model);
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
}

}  // namespace

int main(int argc, char** argv) {
  try {
    if (argc != 3) throw std::invalid_argument("usage: onnxruntime_app MODEL.onnx FILE.opr");
    Serve(argv[1], argv[2]);
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}
