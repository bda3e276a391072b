#include "runtimes/litert/agent/compiled.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>
#include <limits>
#include <new>
#include <span>

#include "agent/os/os.h"
#include "runtimes/litert/info.h"

namespace opmeter::litert {
namespace {

using enum ElementType;
using std::chrono::microseconds;

// Indexed by TFLite's number for the type.
constexpr std::array kElementTypes = {kUnknown, kFloat32, kInt32,   kUint8,   kInt64,
                                      kString,  kBool,    kInt16,   kUnknown, kInt8,
                                      kFloat16, kFloat64, kUnknown, kUint64,  kUnknown,
                                      kUnknown, kUint32,  kUint16,  kUnknown, kBfloat16};

// Where a shape is computed, only a run finds out how large an output is, and it writes that much
// without looking. Pages that it leaves untouched cost nothing.
constexpr std::size_t kRoomToGrow = std::size_t{1} << 30;

bool IsFixed(const Port& port) {
  return std::ranges::all_of(port.spec.dimensions,
                             [](const Dimension& one) { return one.size.has_value(); });
}

ElementType TypeOf(const abi::TensorType& type) {
  return type.element < std::ssize(kElementTypes) ? kElementTypes[type.element] : kUnknown;
}

// The runtime would fill a buffer of its own with zeros.
Result<Owned<abi::Buffer>> UntouchedBuffer(const Library& library, const abi::TensorType& type,
                                           std::size_t size) {
  constexpr std::size_t kAlignment = 64;
  void* memory = operator new(size + 2 * kAlignment, std::align_val_t{kAlignment}, std::nothrow);
  if (memory == nullptr) return TooLarge("there is not enough memory for an output tensor");
  return library.Create(
      abi::kDestroyTensorBuffer, abi::kCreateTensorBufferFromHostMemory, &type, memory, size,
      +[](void* own) { operator delete(own, std::align_val_t{kAlignment}); });
}

Status AddOptions(const Library& library, abi::Options* options, const char* name,
                  const std::string& toml) {
  OPMETER_ASSIGN(abi::OpaqueOptions* const opaque,
                 library.Get<abi::OpaqueOptions*>(abi::kCreateOpaqueOptions, name,
                                                  strdup(toml.c_str()), std::free));
  return library.Call(abi::kAddOpaqueOptions, options, opaque);
}

Status Configure(const Library& library, const Options& given, bool can_profile,
                 abi::Options* options) {
  const bool on_gpu = given.Text(kBackendName) == "webgpu";
  OPMETER_TRY(library.Call(abi::kSetOptionsHardwareAccelerators, options,
                           abi::kCpu | (on_gpu ? abi::kGpu : 0)));
  if (can_profile)
    OPMETER_TRY(
        AddOptions(library, options, "runtime_options_string", "enable_profiling = true\n"));
  std::string cpu;
  if (const int threads = given.Count(kThreads).value_or(0); threads > 0)
    cpu = fmt::format("num_threads = {}\n", threads);
  if (given.Text(kXnnpack) == "off") cpu += "kernel_mode = \"builtin\"\n";
  // The first is the name in 2.2 and the second in 2.4. Each ignores the other in silence.
  for (const char* name : {"xnnpack", "cpu_options"}) {
    if (!cpu.empty()) OPMETER_TRY(AddOptions(library, options, name, cpu));
  }
  for (const auto& [key, value] : given.Pairs(kBackendOption)) {
    if (!on_gpu || key != "precision" || (value != "fp16" && value != "fp32"))
      return BadInput(
          "LiteRT's only --backend-option is precision=fp16 or precision=fp32, with --backend "
          "webgpu");
    OPMETER_TRY(AddOptions(library, options, "gpu_options",
                           value == "fp16" ? "precision = 1\n" : "precision = 2\n"));
  }
  return {};
}

// Their count, where each starts, where the last ends, and then the strings.
std::string PackStrings(const std::vector<std::string>& strings) {
  std::vector<std::int32_t> header = {static_cast<std::int32_t>(strings.size())};
  std::string text;
  const std::size_t start = sizeof(std::int32_t) * (strings.size() + 2);
  for (const std::string& one : strings) {
    header.push_back(static_cast<std::int32_t>(start + text.size()));
    text += one;
  }
  header.push_back(static_cast<std::int32_t>(start + text.size()));
  return std::string(reinterpret_cast<const char*>(header.data()), start) + text;
}

std::vector<std::string> UnpackStrings(const void* packed) {
  const auto* header = static_cast<const std::int32_t*>(packed);
  std::vector<std::string> strings(header[0]);
  for (std::size_t i = 0; i < strings.size(); ++i)
    strings[i].assign(static_cast<const char*>(packed) + header[i + 1],
                      header[i + 2] - header[i + 1]);
  return strings;
}

Result<abi::Layout> LayoutOf(const Tensor& tensor) {
  const auto fits = [](std::int64_t size) {
    return size > 0 && size <= std::numeric_limits<std::int32_t>::max();
  };
  if (tensor.shape.size() > abi::kMaxRank || !std::ranges::all_of(tensor.shape, fits)) {
    return BadInput(fmt::format("LiteRT cannot take {} as the shape of {}",
                                FormatShape(tensor.shape), tensor.name));
  }
  abi::Layout layout{static_cast<std::uint32_t>(tensor.shape.size())};
  std::ranges::copy(tensor.shape, layout.sizes.begin());
  return layout;
}

std::string WhyNotOnGpu(const Entry& entry) {
  for (const Port& input : entry.inputs) {
    if (IsFixed(input)) continue;
    return fmt::format(
        "--backend webgpu needs fixed shapes, but input {} has the shape {}; convert the model "
        "with fixed shapes",
        input.spec.name, FormatDimensions(input.spec.dimensions));
  }
  return "LiteRT cannot load it on webgpu, which needs a GPU with a Vulkan driver";
}

}  // namespace

Result<std::vector<Port>> ReadPorts(const Library& library, abi::Signature* signature,
                                    const abi::Side& side) {
  OPMETER_ASSIGN(const abi::Index count, library.Get<abi::Index>(side.count, signature));
  std::vector<Port> ports(count);
  for (abi::Index i = 0; i < count; ++i) {
    auto& [spec, type, tensor] = ports[i];
    OPMETER_ASSIGN(tensor, library.Get<abi::Tensor*>(side.tensor, signature, i));
    OPMETER_ASSIGN(spec.name, library.Get<abi::Text>(side.name, signature, i));
    OPMETER_ASSIGN(spec.tensor, library.Get<abi::Text>(abi::kGetTensorName, tensor));
    OPMETER_ASSIGN(type, library.Get<abi::TensorType>(abi::kGetRankedTensorType, tensor));
    spec.type = TypeOf(type);
    for (const std::int64_t size : std::span(type.layout.sizes).first(type.layout.rank))
      spec.dimensions.push_back({size < 0 ? std::nullopt : std::optional(size)});
  }
  return ports;
}

Compiled::Compiled(const Library& library, Entry entry, Owned<abi::CompiledModel> model,
                   bool on_gpu)
    : library_(library),
      entry_(std::move(entry)),
      model_(std::move(model)),
      on_gpu_(on_gpu),
      run_(library[abi::kRunCompiledModel]) {}

Result<Compiled> Compiled::Create(const Library& library, const Entry& entry, const Options& given,
                                  bool can_profile) {
  OPMETER_ASSIGN(const auto options, library.Create(abi::kDestroyOptions, abi::kCreateOptions));
  OPMETER_TRY(Configure(library, given, can_profile, options.get()));
  const bool on_gpu = given.Text(kBackendName) == "webgpu";
  OPMETER_ASSIGN(auto model,
                 library
                     .Create(abi::kDestroyCompiledModel, abi::kCreateCompiledModel,
                             entry.environment, entry.model, options.get())
                     .WithContext(on_gpu ? WhyNotOnGpu(entry) : "LiteRT cannot load it"));
  return Compiled(library, entry, std::move(model), on_gpu);
}

Status Compiled::SetInputs(const std::vector<Tensor>& inputs) {
  OPMETER_CHECK(inputs.size() == entry_.inputs.size());
  for (const std::span<char> old : std::exchange(input_memory_, {})) os::DiscardPages(old);
  old_owners_ = std::exchange(owners_, {});
  buffers_.clear();
  std::vector<std::string> packed(inputs.size());
  std::vector<std::string_view> bytes;
  std::vector<abi::Layout> layouts;
  for (abi::Index i = 0; i < inputs.size(); ++i) {
    OPMETER_ASSIGN(const abi::Layout layout, LayoutOf(inputs[i]));
    layouts.push_back(layout);
    if (inputs[i].type == kString) packed[i] = PackStrings(inputs[i].strings);
    bytes.emplace_back(inputs[i].type == kString ? packed[i] : inputs[i].bytes);
    if (layout.rank == 0) continue;
    OPMETER_TRY(library_.Call(abi::kCompiledModelResizeInputTensor, model_.get(), entry_.signature,
                              i, layout.sizes.data(), abi::Index{layout.rank}));
  }
  OPMETER_ASSIGN(const std::vector<abi::Layout> outputs, OutputLayouts(true));
  for (abi::Index i = 0; i < inputs.size(); ++i) {
    OPMETER_TRY(
        Allocate(abi::kInputs, i, {entry_.inputs[i].type.element, layouts[i]}, bytes[i].size()));
  }
  const bool is_fixed =
      std::ranges::all_of(entry_.inputs, IsFixed) && std::ranges::all_of(entry_.outputs, IsFixed);
  std::vector<abi::Tensor*> tensors(inputs.size());
  std::ranges::transform(entry_.inputs, tensors.begin(), &Port::tensor);
  for (abi::Index i = 0; i < outputs.size(); ++i) {
    // A tensor has one buffer, though it may be an input too, or be two outputs.
    const auto first = std::ranges::find(tensors, entry_.outputs[i].tensor) - tensors.begin();
    tensors.push_back(entry_.outputs[i].tensor);
    if (first < std::ssize(buffers_)) {
      buffers_.push_back(buffers_[first]);
      continue;
    }
    const abi::TensorType type{entry_.outputs[i].type.element, outputs[i]};
    const bool may_grow = !is_fixed || TypeOf(type) == kString;
    OPMETER_TRY(Allocate(abi::kOutputs, i, type, may_grow ? kRoomToGrow : 0));
  }
  for (std::size_t i = 0; i < bytes.size(); ++i) OPMETER_TRY(WriteInput(i, bytes[i]));
  if (on_gpu_) inputs_for_gpu_.assign(bytes.begin(), bytes.end());
  return {};
}

Result<std::vector<abi::Layout>> Compiled::OutputLayouts(bool allocate) const {
  std::vector<abi::Layout> layouts(entry_.outputs.size());
  OPMETER_TRY(library_.Call(abi::kGetCompiledModelOutputTensorLayouts, model_.get(),
                            entry_.signature, layouts.size(), layouts.data(), allocate));
  return layouts;
}

Status Compiled::Allocate(const abi::Side& side, abi::Index index, const abi::TensorType& type,
                          std::size_t least_size) {
  OPMETER_ASSIGN(auto* const needs, library_.Get<abi::Requirements*>(
                                        side.requirements, model_.get(), entry_.signature, index));
  OPMETER_ASSIGN(const std::size_t size,
                 library_.Get<abi::Index>(abi::kGetTensorBufferRequirementsBufferSize, needs));
  const bool as_required = TypeOf(type) != kString && (on_gpu_ || size >= least_size);
  OPMETER_ASSIGN(Owned<abi::Buffer> buffer,
                 as_required ? library_.Create(abi::kDestroyTensorBuffer,
                                               abi::kCreateManagedTensorBufferFromRequirements,
                                               entry_.environment, &type, needs)
                             : UntouchedBuffer(library_, type, least_size));
  buffers_.push_back(owners_.emplace_back(std::move(buffer)).get());
  return {};
}

Status Compiled::WriteInput(std::size_t index, std::string_view bytes) {
  void* place = nullptr;
  OPMETER_TRY(library_.Call(abi::kLockTensorBuffer, buffers_[index], &place, abi::kLockToWrite));
  std::ranges::copy(bytes, static_cast<char*>(place));
  if (!on_gpu_) input_memory_.emplace_back(static_cast<char*>(place), bytes.size());
  return library_.Call(abi::kUnlockTensorBuffer, buffers_[index]);
}

Status Compiled::SendInputs() {
  for (std::size_t i = 0; i < inputs_for_gpu_.size(); ++i)
    OPMETER_TRY(WriteInput(i, inputs_for_gpu_[i]));
  return {};
}

Status Compiled::Invoke() {
  const std::size_t inputs = entry_.inputs.size();
  return Library::Check(run_(model_.get(), entry_.signature, inputs, buffers_.data(),
                             buffers_.size() - inputs, buffers_.data() + inputs),
                        abi::kRunCompiledModel.name);
}

// A run returns before the GPU has finished. Locking an output waits for it, and copies it.
Status Compiled::FetchOutputs() {
  for (abi::Buffer* buffer : std::span(buffers_).subspan(entry_.inputs.size())) {
    void* bytes = nullptr;
    OPMETER_TRY(library_.Call(abi::kLockTensorBuffer, buffer, &bytes, abi::kLockToRead));
    OPMETER_TRY(library_.Call(abi::kUnlockTensorBuffer, buffer));
  }
  return {};
}

Status Compiled::Run() {
  if (!on_gpu_) return Invoke();
  OPMETER_TRY(SendInputs());
  OPMETER_TRY(Invoke());
  return FetchOutputs();
}

Result<TracedRun> Compiled::RunProfiled() {
  OPMETER_ASSIGN(abi::Profiler* const profiler,
                 library_.Get<abi::Profiler*>(abi::kCompiledModelGetProfiler, model_.get()));
  OPMETER_TRY(library_.Call(abi::kStartProfiler, profiler));
  const Nanos start = Now();
  if (on_gpu_) OPMETER_TRY(SendInputs());
  const Nanos sent = Now() - start;
  OPMETER_TRY(Invoke());
  // The first fetch waits for the kernels, whose time is reported apart. The second only copies.
  if (on_gpu_) OPMETER_TRY(FetchOutputs());
  const Nanos invoked = Now() - start;
  if (on_gpu_) OPMETER_TRY(FetchOutputs());
  TracedRun run{Now() - start};
  OPMETER_TRY(library_.Call(abi::kStopProfiler, profiler));

  if (on_gpu_) run.events.push_back({"CopyInputs", EventType::kCopy, {}, sent});
  OPMETER_TRY(AddEvents(profiler, sent, run));
  if (on_gpu_)
    run.events.push_back({"CopyOutputs", EventType::kCopy, invoked, run.duration - invoked});
  return run;
}

Status Compiled::AddEvents(abi::Profiler* profiler, Nanos offset, TracedRun& run) const {
  OPMETER_ASSIGN(const int count, library_.Get<int>(abi::kGetNumProfilerEvents, profiler));
  std::vector<abi::Event> events(count);
  if (count > 0)
    OPMETER_TRY(library_.Call(abi::kGetProfilerEvents, profiler, count, events.data()));
  run.overflowed = count >= abi::kProfilerCapacity;
  for (const abi::Event& event : events) {
    // The later types are telemetry, whose value is a status and not a time.
    if (event.type > static_cast<int>(EventType::kInstrumentation)) continue;
    const microseconds start(std::max(event.start_us, events[0].start_us) - events[0].start_us);
    run.events.push_back({event.tag, static_cast<EventType>(event.type), offset + start,
                          microseconds(event.duration_us), event.node, event.subgraph});
  }
  return {};
}

Result<std::vector<Tensor>> Compiled::Outputs() const {
  OPMETER_ASSIGN(const std::vector<abi::Layout> layouts, OutputLayouts(false));
  std::vector<Tensor> tensors;
  for (std::size_t i = 0; i < layouts.size(); ++i) {
    const TensorSpec& spec = entry_.outputs[i].spec;
    const auto sizes = std::span(layouts[i].sizes).first(layouts[i].rank);
    tensors.push_back({spec.name, spec.type, Shape(sizes.begin(), sizes.end())});
    Tensor& tensor = tensors.back();
    if (spec.type == kUnknown) continue;
    abi::Buffer* buffer = buffers_[entry_.inputs.size() + i];
    void* bytes = nullptr;
    OPMETER_TRY(library_.Call(abi::kLockTensorBuffer, buffer, &bytes, abi::kLockToRead));
    if (spec.type == kString) {
      tensor.strings = UnpackStrings(bytes);
    } else {
      tensor.bytes.assign(static_cast<const char*>(bytes),
                          ByteSize(spec.type, tensor.shape).value_or(0));
    }
    OPMETER_TRY(library_.Call(abi::kUnlockTensorBuffer, buffer));
  }
  return tensors;
}

}  // namespace opmeter::litert
