#include "runtimes/onnxruntime/agent/captured.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <optional>
#include <thread>

#include "core/tensor/elements.h"
#include "runtimes/onnxruntime/agent/cuda_driver.h"
#include "runtimes/onnxruntime/agent/values.h"

namespace opmeter::onnxruntime {
namespace {

Status CannotCapture(std::string_view why) {
  return Unsupported(
      fmt::format("{}; leave out the option for graph capture, such as enable_cuda_graph", why));
}

// Kernels that add in any order make two runs differ a little.
bool IsNear(const Tensor& a, const Tensor& b) {
  constexpr double kMostError = 0.01;
  if (a.shape != b.shape || a.strings != b.strings) return false;
  if (a.bytes == b.bytes) return true;
  double error = 0;
  double size = 0;
  for (std::size_t i = 0; i < a.bytes.size() / SizeOf(a.type); ++i) {
    const double x = GetElement(a, i);
    const double y = GetElement(b, i);
    if (std::isfinite(x) != std::isfinite(y)) return false;
    if (!std::isfinite(x)) continue;
    error += (x - y) * (x - y);
    size += x * x;
  }
  return error <= kMostError * kMostError * size;
}

// An input or an output of a captured graph.
struct FixedTensor {
  Owned<abi::Value> host;
  Owned<abi::Value> device{nullptr, nullptr};  // Null if the model has it in the host's memory.
  std::size_t bytes = 0;

  abi::Value* bound() const { return device != nullptr ? device.get() : host.get(); }
};

struct CapturedGraph {
  Owned<abi::RunOptions> options;  // With its id.
  std::vector<FixedTensor> inputs;
  std::vector<FixedTensor> outputs;
  std::vector<const abi::Value*> bound_inputs;
  std::vector<abi::Value*> bound_outputs;
};

class CapturedSession final : public OrtSession {
 public:
  CapturedSession(LoadedModel model, std::optional<CudaDriver> cuda)
      : OrtSession(std::move(model)), cuda_(cuda) {}

  // The graph is found, or captured, by the first run.
  Status SetInputs(const std::vector<Tensor>& inputs) override {
    graph_ = nullptr;
    inputs_ = inputs;
    names_.clear();
    for (const Tensor& tensor : inputs_) names_.push_back(tensor.name.c_str());
    OPMETER_ASSIGN(key_, KeyOfInputs());
    const auto known = graphs_.find(key_);
    if (known == graphs_.end()) return {};
    for (std::size_t i = 0; i < inputs_.size(); ++i) {
      FixedTensor& input = known->second.inputs[i];
      if (input.device == nullptr) continue;
      OPMETER_ASSIGN(input.host, ToValue(library(), inputs_[i]));
    }
    graph_ = &known->second;
    return {};
  }

 private:
  // The host reads its own inputs only during the capture, so a graph holds their values too.
  Result<std::string> KeyOfInputs() const {
    std::string key;
    for (const Tensor& tensor : inputs_) {
      key += fmt::format("{:?} {} [{}]", tensor.name, NameOf(tensor.type),
                         fmt::join(tensor.shape, " "));
      OPMETER_ASSIGN(const abi::MemoryInfo* const place, DeviceOfInput(tensor.name));
      if (place != nullptr) continue;
      key += tensor.bytes;
      for (const std::string& text : tensor.strings) key += fmt::format("{:?}", text);
    }
    return key;
  }

  Result<Owned<abi::RunOptions>> OptionsFor(int graph_id) const {
    OPMETER_ASSIGN(auto options, library().Create(abi::kReleaseRunOptions, abi::kCreateRunOptions));
    OPMETER_TRY(library().Call(abi::kAddRunConfigEntry, options.get(), "gpu_graph_id",
                               std::to_string(graph_id).c_str()));
    return options;
  }

  // Gives the tensor a buffer of its size on that device, if the device is not null.
  Status Place(FixedTensor& tensor, const abi::MemoryInfo* device, const std::string& name) {
    OPMETER_ASSIGN(const Tensor like, FromValue(library(), tensor.host.get()));
    if (like.type == ElementType::kUnknown)
      return CannotCapture(fmt::format(
          "{} is not a tensor, so it cannot have the fixed buffer that a captured graph needs",
          name));
    if (device == nullptr) return {};
    auto allocator = allocators_.find(device);
    if (allocator == allocators_.end()) {
      OPMETER_ASSIGN(auto made, library().Create(abi::kReleaseAllocator, abi::kCreateAllocator,
                                                 handle(), device));
      allocator = allocators_.emplace(device, std::move(made)).first;
    }
    tensor.bytes = like.bytes.size();
    OPMETER_ASSIGN(tensor.device,
                   NewValue(library(), allocator->second.get(), like.type, like.shape));
    return {};
  }

  // An ordinary run checks the inputs, and gives the shapes of the outputs.
  Status RunUncaptured(CapturedGraph& graph) const {
    constexpr int kNoCapture = -1;
    OPMETER_ASSIGN(const auto options, OptionsFor(kNoCapture));
    std::vector<const abi::Value*> values;
    for (const Tensor& tensor : inputs_) {
      OPMETER_ASSIGN(auto value, ToValue(library(), tensor));
      values.push_back(value.get());
      graph.inputs.push_back({std::move(value)});
    }
    std::vector<abi::Value*> outputs(output_names().size());
    OPMETER_TRY(Call(options.get(), names_, values, outputs));
    for (abi::Value* output : outputs)
      graph.outputs.push_back({{output, library()[abi::kReleaseValue]}});
    return {};
  }

  Result<std::vector<Tensor>> OutputsOf(const CapturedGraph& graph) const {
    std::vector<abi::Value*> values;
    for (const FixedTensor& output : graph.outputs) values.push_back(output.host.get());
    std::vector<Tensor> tensors;
    OPMETER_TRY(CopyOutputs(values, tensors));
    return tensors;
  }

  // No kernel runs during a capture, so an operator that reads a size back from the device gets a
  // wrong one, and the graph then does other work than the model.
  Status CheckReplay(const CapturedGraph& graph, const std::vector<Tensor>& expected) const {
    OPMETER_ASSIGN(const std::vector<Tensor> replayed, OutputsOf(graph));
    if (std::ranges::equal(expected, replayed, IsNear)) return {};
    // A model that draws random numbers does not agree with itself either.
    CapturedGraph other{{nullptr, nullptr}};
    OPMETER_TRY(RunUncaptured(other));
    OPMETER_ASSIGN(const std::vector<Tensor> again, OutputsOf(other));
    if (!std::ranges::equal(expected, again, IsNear)) return {};
    return CannotCapture("its captured graph gives different outputs from an ordinary run");
  }

  // The runtime captures a graph in the first run that has its id.
  Status Capture() {
    OPMETER_ASSIGN(auto options, OptionsFor(++last_id_));
    CapturedGraph graph{std::move(options)};
    OPMETER_TRY(RunUncaptured(graph));
    OPMETER_ASSIGN(const std::vector<Tensor> expected, OutputsOf(graph));
    for (std::size_t i = 0; i < inputs_.size(); ++i) {
      OPMETER_ASSIGN(const abi::MemoryInfo* const device, DeviceOfInput(inputs_[i].name));
      OPMETER_TRY(Place(graph.inputs[i], device, "input " + inputs_[i].name));
      graph.bound_inputs.push_back(graph.inputs[i].bound());
    }
    for (std::size_t i = 0; i < graph.outputs.size(); ++i) {
      OPMETER_ASSIGN(const abi::MemoryInfo* const device, DeviceOfOutput(output_names()[i]));
      OPMETER_TRY(Place(graph.outputs[i], device, "output " + output_names()[i]));
      graph.bound_outputs.push_back(graph.outputs[i].bound());
    }
    if (const Status status = Replay(graph); !status.ok()) {
      return status.code() == Code::kTooLarge
                 ? Status(status.code(), status.origin(), status.message())
                 : CannotCapture(fmt::format("its graph cannot be captured: {}", status.message()));
    }
    OPMETER_TRY(CheckReplay(graph, expected));
    graph_ = &graphs_.emplace(key_, std::move(graph)).first->second;
    return {};
  }

  Status Copy(abi::Value* to, abi::Value* from, std::size_t bytes) const {
    if (!cuda_) return library().Call(abi::kCopyTensors, library().env(), &from, &to, nullptr, 1);
    void* source = nullptr;
    void* target = nullptr;
    OPMETER_TRY(library().Call(abi::kGetTensorMutableData, from, &source));
    OPMETER_TRY(library().Call(abi::kGetTensorMutableData, to, &target));
    return cuda_->Copy(target, source, bytes);
  }

  Status Replay(CapturedGraph& graph) const {
    for (const FixedTensor& input : graph.inputs) {
      if (input.bytes > 0) OPMETER_TRY(Copy(input.device.get(), input.host.get(), input.bytes));
    }
    // The provider's stream does not wait for the driver's copies.
    if (cuda_) OPMETER_TRY(cuda_->Wait());
    OPMETER_TRY(Call(graph.options.get(), names_, graph.bound_inputs, graph.bound_outputs));
    for (const FixedTensor& output : graph.outputs) {
      if (output.bytes > 0) OPMETER_TRY(Copy(output.host.get(), output.device.get(), output.bytes));
    }
    return {};
  }

  // Such a session is never profiled, so there are no options.
  Status RunWith(const abi::RunOptions* options, std::vector<Tensor>* kept) override {
    OPMETER_CHECK(options == nullptr);
    // Callers would share its buffers, and CUDA's provider keeps its graphs for each thread.
    if (std::this_thread::get_id() != thread_)
      return CannotCapture("a captured graph cannot be run by concurrent callers");
    OPMETER_TRY(graph_ == nullptr ? Capture() : Replay(*graph_));
    if (kept == nullptr) return {};
    OPMETER_ASSIGN(*kept, OutputsOf(*graph_));
    return {};
  }

  std::optional<CudaDriver> cuda_;  // Without it, the runtime makes the copies.
  std::thread::id thread_ = std::this_thread::get_id();
  // The allocators are declared before the graphs, because they must outlive the graphs' buffers.
  std::map<const abi::MemoryInfo*, Owned<abi::Allocator>> allocators_;
  std::map<std::string, CapturedGraph> graphs_;
  int last_id_ = 0;

  std::vector<Tensor> inputs_;
  std::vector<const char*> names_;
  std::string key_;
  CapturedGraph* graph_ = nullptr;  // Null until there is one for these inputs.
};

}  // namespace

Result<std::unique_ptr<OrtSession>> MakeCapturedSession(LoadedModel model,
                                                        std::string_view backend) {
  if (!model.library.IsAtLeast(abi::kPlacesVersion)) {
    return CannotCapture(
        fmt::format("fixed buffers on the device need ONNX Runtime 1.{} or later, and this is {}",
                    abi::kPlacesVersion, model.library.version()));
  }
  std::optional<CudaDriver> cuda;
  if (backend == "cuda") {
    OPMETER_ASSIGN(cuda, CudaDriver::Open());
  }
  return std::make_unique<CapturedSession>(std::move(model), cuda);
}

}  // namespace opmeter::onnxruntime
