#include "runtimes/session.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "runtimes/onnxruntime/agent/backends.h"
#include "runtimes/onnxruntime/agent/values.h"
#include "runtimes/onnxruntime/agent/wheels.h"
#include "runtimes/onnxruntime/info.h"
#include "runtimes/output_names.h"

namespace opmeter::onnxruntime {
namespace {

// The runtime's numbers for kLevels.
constexpr std::array kLevelNumbers = {0, 1, 2, 99};

// 0 leaves the choice to the runtime, which then pins a thread to each core of the machine, whether
// or not this process may use that core.
int ThreadsToAsk(const Options& given, const Site& site) {
  const int threads = given.Count(kThreads).value_or(0);
  return threads > 0 ? threads : site.confined_cores;
}

Result<BackendFacts> Configure(const Library& library, const Options& given, const Site& site,
                               abi::Options* options) {
  // The runtime would go by the file's extension.
  OPMETER_TRY(library.Call(abi::kAddSessionConfigEntry, options, "session.load_model_format",
                           given.Text(kModelFormat).c_str()));
  OPMETER_TRY(library.Call(abi::kSetIntraOpNumThreads, options, ThreadsToAsk(given, site)));
  if (given.Has(kOptLevel)) {
    const auto* const level = std::ranges::find(kLevels, given.Text(kOptLevel));
    OPMETER_CHECK(level != kLevels.end());
    OPMETER_TRY(library.Call(abi::kSetSessionGraphOptimizationLevel, options,
                             kLevelNumbers[level - kLevels.begin()]));
  }
  if (!site.graph_file.empty()) {
    OPMETER_TRY(library.Call(abi::kSetOptimizedModelFilePath, options, site.graph_file.c_str()));
    // With its weights apart, the graph is quick to read, and can be saved though they pass 2 GiB.
    OPMETER_TRY(library.Call(abi::kAddSessionConfigEntry, options,
                             "session.optimized_model_external_initializers_file_name", "weights"));
  }
  for (const auto& [key, value] : given.Pairs(kSessionConfig)) {
    OPMETER_TRY(
        AsBadFlag(library.Call(abi::kAddSessionConfigEntry, options, key.c_str(), value.c_str()),
                  "--session-config"));
  }
  for (const std::string& path : given.Texts(kCustomOps)) {
    OPMETER_TRY(AsBadFlag(library.Call(abi::kRegisterCustomOpsLibrary, options, path.c_str()),
                          "--custom-ops"));
  }
  return AppendBackend(library, given, site, options);
}

class OrtSession final : public Session {
 public:
  OrtSession(Library library, Owned<abi::Session> session, std::string profile_folder,
             BackendFacts backend, int threads)
      : library_(std::move(library)),
        session_(std::move(session)),
        profile_folder_(std::move(profile_folder)),
        backend_(std::move(backend)),
        threads_(threads) {}

  Status ReadSignature(const std::vector<std::string>& wanted) {
    OPMETER_ASSIGN(const auto names, Names(abi::kSessionGetInputCount, abi::kSessionGetInputName));
    for (std::size_t i = 0; i < names.size(); ++i) {
      OPMETER_ASSIGN(specs_.emplace_back(), ReadSpec(i));
      specs_.back().name = names[i];
    }
    OPMETER_ASSIGN(output_names_, Names(abi::kSessionGetOutputCount, abi::kSessionGetOutputName));
    OPMETER_TRY(CheckOutputNames(wanted, output_names_));
    if (!wanted.empty()) output_names_ = wanted;
    output_name_pointers_ = Pointers(output_names_);
    return {};
  }

  const std::vector<TensorSpec>& inputs() const override { return specs_; }
  BackendFacts backend() const override { return backend_; }
  // The pool is the threads that the runtime started and the caller's. A backend other than the CPU
  // starts threads of its own too.
  int CountThreads(int started) const override {
    return threads_ > 0 ? threads_ : backend_.name.empty() ? started + 1 : 0;
  }

  Status SetInputs(std::vector<Tensor> inputs) override {
    input_names_.clear();
    input_pointers_.clear();
    values_.clear();
    for (const Tensor& tensor : inputs) {
      OPMETER_ASSIGN(Owned<abi::Value> value, ToValue(library_, tensor));
      input_names_.push_back(tensor.name);
      input_pointers_.push_back(value.get());
      values_.push_back(std::move(value));
    }
    input_name_pointers_ = Pointers(input_names_);
    return {};
  }

  Status Run() override { return RunWith(nullptr); }

  Result<std::vector<Tensor>> RunForOutputs() override {
    std::vector<Tensor> outputs;
    OPMETER_TRY(RunWith(nullptr, &outputs));
    return outputs;
  }

  bool profiles_single_runs() const override {
    return library_.IsAtLeast(abi::kRunProfilingVersion);
  }

  Status RunProfiled() override {
    if (!profiles_single_runs()) return Run();
    OPMETER_ASSIGN(const auto options,
                   library_.Create(abi::kReleaseRunOptions, abi::kCreateRunOptions));
    // The runtime adds only a time in milliseconds, which two runs can share.
    const std::string prefix = fmt::format("{}/{:08}", profile_folder_, profiled_runs_++);
    OPMETER_TRY(library_.Call(abi::kRunOptionsEnableProfiling, options.get(), prefix.c_str()));
    return RunWith(options.get());
  }

  Status EndProfiling() override {
    return profiles_single_runs() ? Status() : TakeText(abi::kSessionEndProfiling).status();
  }

 private:
  // Calls a function of the session that allocates a string.
  Result<std::string> TakeText(auto slot, auto... arguments) const {
    char* text = nullptr;
    OPMETER_TRY(library_.Call(slot, session_.get(), arguments..., library_.allocator(), &text));
    std::string copy = text;
    OPMETER_TRY(library_.Call(abi::kAllocatorFree, library_.allocator(), text));
    return copy;
  }

  Result<std::vector<std::string>> Names(auto count_slot, auto name_slot) const {
    std::size_t count = 0;
    OPMETER_TRY(library_.Call(count_slot, session_.get(), &count));
    std::vector<std::string> names(count);
    for (std::size_t i = 0; i < count; ++i) {
      OPMETER_ASSIGN(names[i], TakeText(name_slot, i));
    }
    return names;
  }

  Result<TensorSpec> ReadSpec(std::size_t index) const {
    OPMETER_ASSIGN(const auto info,
                   library_.Create(abi::kReleaseTypeInfo, abi::kSessionGetInputTypeInfo,
                                   session_.get(), index));
    const abi::TensorInfo* tensor = nullptr;
    OPMETER_TRY(library_.Call(abi::kCastTypeInfoToTensorInfo, info.get(), &tensor));
    return tensor == nullptr ? TensorSpec() : SpecOf(library_, tensor);
  }

  Status RunWith(const abi::RunOptions* options, std::vector<Tensor>* kept = nullptr) {
    thread_local std::vector<abi::Value*> outputs;
    outputs.resize(output_names_.size());
    Status status = library_.Call(abi::kRun, session_.get(), options, input_name_pointers_.data(),
                                  input_pointers_.data(), input_pointers_.size(),
                                  output_name_pointers_.data(), outputs.size(), outputs.data());
    if (kept != nullptr && status.ok()) status = CopyOutputs(outputs, *kept);
    for (abi::Value*& output : outputs)
      library_[abi::kReleaseValue](std::exchange(output, nullptr));
    return status;
  }

  Status CopyOutputs(const std::vector<abi::Value*>& outputs, std::vector<Tensor>& tensors) const {
    for (std::size_t i = 0; i < outputs.size(); ++i) {
      OPMETER_ASSIGN(tensors.emplace_back(), FromValue(library_, outputs[i]));
      tensors.back().name = output_names_[i];
    }
    return {};
  }

  Library library_;
  Owned<abi::Session> session_;
  std::string profile_folder_;
  BackendFacts backend_;
  int threads_;  // As asked.
  std::size_t profiled_runs_ = 0;
  std::vector<TensorSpec> specs_;

  // Laid out once, as the run takes them, so that timing a run times nothing else.
  std::vector<std::string> input_names_;
  std::vector<const char*> input_name_pointers_;
  std::vector<Owned<abi::Value>> values_;
  std::vector<const abi::Value*> input_pointers_;
  std::vector<std::string> output_names_;
  std::vector<const char*> output_name_pointers_;
};

Result<std::unique_ptr<Session>> OpenSession(const Library& library, const Options& given,
                                             const Site& site) {
  OPMETER_ASSIGN(const auto options,
                 library.Create(abi::kReleaseSessionOptions, abi::kCreateSessionOptions));
  OPMETER_ASSIGN(BackendFacts backend, Configure(library, given, site, options.get()));
  if (!site.profile_folder.empty() && !library.IsAtLeast(abi::kRunProfilingVersion)) {
    const std::string prefix = site.profile_folder + "/session";
    OPMETER_TRY(library.Call(abi::kEnableProfiling, options.get(), prefix.c_str()));
  }
  OPMETER_ASSIGN(auto handle, library
                                  .Create(abi::kReleaseSession, abi::kCreateSession, library.env(),
                                          site.model.c_str(), options.get())
                                  .WithContext("ONNX Runtime cannot load it"));
  auto session = std::make_unique<OrtSession>(library, std::move(handle), site.profile_folder,
                                              std::move(backend), ThreadsToAsk(given, site));
  OPMETER_TRY(session->ReadSignature(given.Texts(kOutputName)));
  return session;
}

class OrtRuntime final : public Runtime {
 public:
  explicit OrtRuntime(Library library) : library_(std::move(library)) {}

  std::string version() const override { return library_.version(); }
  Result<std::vector<std::string>> Backends() override { return BuiltInBackends(library_); }
  Result<std::unique_ptr<Session>> Open(const SessionConfig& config, const Site& site) override {
    return OpenSession(library_, config.options, site);
  }

 private:
  Library library_;
};

Result<std::unique_ptr<Runtime>> Load(const std::string& path) {
  OPMETER_ASSIGN(Library library, Library::Open(path));
  return std::make_unique<OrtRuntime>(std::move(library));
}

}  // namespace

extern const Loader kLoader = {kInfo, Load, LookBeside};

}  // namespace opmeter::onnxruntime
