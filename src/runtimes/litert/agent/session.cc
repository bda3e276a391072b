#include "runtimes/session.h"

#include <fmt/format.h>

#include <algorithm>

#include "runtimes/litert/agent/compiled.h"
#include "runtimes/litert/info.h"
#include "runtimes/output_names.h"

namespace opmeter::litert {
namespace {

Result<std::vector<std::string>> BackendsOf(const Library& library, abi::Environment* environment) {
  std::vector<std::string> backends = {"cpu", "xnnpack"};
  OPMETER_ASSIGN(const auto count, library.Get<abi::Index>(abi::kGetNumAccelerators, environment));
  for (abi::Index i = 0; i < count; ++i) {
    OPMETER_ASSIGN(auto* const one,
                   library.Get<abi::Accelerator*>(abi::kGetAccelerator, environment, i));
    OPMETER_ASSIGN(const std::string name, library.Get<abi::Text>(abi::kGetAcceleratorName, one));
    if (name.ends_with("WebGPU")) backends.emplace_back("webgpu");
  }
  return backends;
}

class LiteRtSession final : public Session {
 public:
  LiteRtSession(Owned<abi::Environment> environment, Owned<abi::Model> model)
      : environment_(std::move(environment)), model_(std::move(model)) {}

  Status Compile(const Library& library, const SessionConfig& config, bool can_profile) {
    given_ = config.options;
    OPMETER_ASSIGN(Entry entry, FindEntry(library, given_.Text(kSignature)));
    for (Port& port : entry.inputs) {
      // LiteRT takes free sizes for 1 in files from older converters, though it can resize them.
      const auto feed = std::ranges::find(config.feeds, port.spec.name, &TensorSpec::name);
      if (feed != config.feeds.end()) port.spec.dimensions = feed->dimensions;
      specs_.push_back(port.spec);
    }
    OPMETER_TRY(ChooseOutputs(entry, given_.Texts(kOutputName)));
    // With profiling enabled, even if stopped, the GPU runs each kernel ten times.
    if (can_profile && given_.Text(kBackendName) == "webgpu") {
      OPMETER_ASSIGN(Compiled plain, Compiled::Create(library, entry, given_, false));
      compiled_.push_back(std::move(plain));
    }
    OPMETER_ASSIGN(Compiled compiled, Compiled::Create(library, entry, given_, can_profile));
    compiled_.push_back(std::move(compiled));
    return {};
  }

  const std::vector<TensorSpec>& inputs() const override { return specs_; }
  // LiteRT ignores an option that it does not know, so XNNPACK's pool is counted. The builtin
  // kernels start their threads only when they run, and a GPU starts threads of its own.
  int CountThreads(int started) const override {
    const bool is_counted = given_.Text(kXnnpack) == "on" && given_.Text(kBackendName) != "webgpu";
    return is_counted ? started + 1 : std::max(given_.Count(kThreads).value_or(1), 1);
  }

  Status SetInputs(const std::vector<Tensor>& inputs) override {
    for (Compiled& compiled : compiled_) OPMETER_TRY(compiled.SetInputs(inputs));
    return {};
  }

  bool serves_many_callers() const override { return false; }
  Status Run() override { return compiled_.front().Run(); }

  Result<std::vector<Tensor>> RunForOutputs() override {
    OPMETER_TRY(Run());
    OPMETER_ASSIGN(std::vector<Tensor> outputs, compiled_.front().Outputs());
    std::erase_if(outputs, [&](const Tensor& tensor) {
      return !wanted_.empty() && std::ranges::count(wanted_, tensor.name) == 0;
    });
    return outputs;
  }

  Status RunProfiled() override {
    OPMETER_ASSIGN(traced_.emplace_back(), compiled_.back().RunProfiled());
    return {};
  }

  std::vector<TracedRun> TakeTracedRuns() override { return std::exchange(traced_, {}); }

 private:
  Result<Entry> FindEntry(const Library& library, const std::string& wanted) {
    Entry entry{environment_.get(), model_.get()};
    for (;; ++entry.signature) {
      OPMETER_ASSIGN(
          auto* const signature,
          library.Get<abi::Signature*>(abi::kGetModelSignature, model_.get(), entry.signature));
      OPMETER_ASSIGN(const abi::Text key, library.Get<abi::Text>(abi::kGetSignatureKey, signature));
      if (!wanted.empty() && wanted != key) continue;
      OPMETER_ASSIGN(entry.inputs, ReadPorts(library, signature, abi::kInputs));
      OPMETER_ASSIGN(entry.outputs, ReadPorts(library, signature, abi::kOutputs));
      return entry;
    }
  }

  Status ChooseOutputs(const Entry& entry, const std::vector<std::string>& wanted) {
    wanted_ = wanted;
    std::vector<std::string> names;
    for (const Port& port : entry.outputs) {
      names.push_back(port.spec.name);
      std::ranges::replace(wanted_, port.spec.tensor, port.spec.name);
    }
    return CheckOutputNames(wanted_, names);
  }

  Owned<abi::Environment> environment_;
  Owned<abi::Model> model_;
  Options given_;
  std::vector<Compiled> compiled_;  // The first is timed, and the last is profiled.
  std::vector<TensorSpec> specs_;
  std::vector<std::string> wanted_;
  std::vector<TracedRun> traced_;
};

class LiteRt final : public Runtime {
 public:
  explicit LiteRt(Library library) : library_(std::move(library)) {}

  std::string version() const override { return ""; }

  Result<std::vector<std::string>> Backends() override {
    OPMETER_ASSIGN(const auto environment, library_.CreateEnvironment(abi::kCpu | abi::kGpu));
    return BackendsOf(library_, environment.get());
  }

  Result<std::unique_ptr<Session>> Open(const SessionConfig& config, const Site& site) override {
    const std::string backend = config.options.Text(kBackendName);
    // The GPU's library is large, and would add to the load time and the memory of a CPU run.
    const bool on_cpu = backend == "cpu" || backend == "xnnpack";
    OPMETER_ASSIGN(auto environment,
                   library_.CreateEnvironment(abi::kCpu | (on_cpu ? 0 : abi::kGpu)));
    OPMETER_ASSIGN(const auto backends, BackendsOf(library_, environment.get()));
    if (std::ranges::count(backends, backend) == 0) {
      return NotFound(fmt::format(
          "--backend {}: this LiteRT has only {}{}", backend, fmt::join(backends, ", "),
          backend == "webgpu" ? "; libLiteRtWebGpuAccelerator.so must be beside its library" : ""));
    }
    OPMETER_ASSIGN(auto model, library_
                                   .Create(abi::kDestroyModel, abi::kCreateModelFromFile,
                                           environment.get(), site.model.c_str())
                                   .WithContext("LiteRT cannot load it"));
    auto session = std::make_unique<LiteRtSession>(std::move(environment), std::move(model));
    OPMETER_TRY(session->Compile(library_, config, !site.profile_folder.empty()));
    return session;
  }

 private:
  Library library_;
};

Result<std::unique_ptr<Runtime>> Load(const std::string& path) {
  OPMETER_ASSIGN(Library library, Library::Open(path));
  return std::make_unique<LiteRt>(std::move(library));
}

}  // namespace

extern const Loader kLoader = {kInfo, Load};

}  // namespace opmeter::litert
