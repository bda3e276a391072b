#include "runtimes/session.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cstdlib>
#include <filesystem>
#include <fstream>

#include "runtimes/tensorflow/agent/values.h"
#include "runtimes/tensorflow/info.h"

namespace opmeter::tensorflow {
namespace {

namespace fs = std::filesystem;

// Serialised RunOptions. The full trace adds a GPU's kernels, and starts a second profiler to do
// so.
constexpr std::string_view kSoftwareTrace = "\x08\x01";
constexpr std::string_view kFullTrace = "\x08\x03";

Status ImportGraph(const Library& library, const std::string& path, abi::Graph* graph) {
  std::error_code error;
  const std::uintmax_t size = fs::file_size(path, error);
  if (error) return SystemError(error.value(), path);
  std::string bytes(size, '\0');
  if (!std::ifstream(path, std::ios::binary).read(bytes.data(), std::ssize(bytes)))
    return BadInput("it cannot be read");
  const abi::Buffer buffer{bytes.data(), bytes.size()};
  const auto options = library.New(abi::kNewImportOptions, abi::kDeleteImportOptions);
  return library.Call(abi::kImportGraph, graph, &buffer, options.get());
}

// With no model, the session is of the graph as it is.
Result<Owned<abi::Session>> Start(const Library& library, const Options& given,
                                  const std::string& model, abi::Graph* graph) {
  const auto options = library.New(abi::kNewOptions, abi::kDeleteOptions);
  const std::string proto = given.Text(kConfigProto);
  OPMETER_TRY(library.Call(abi::kSetConfig, options.get(), proto.data(), proto.size()));
  abi::Session* session = nullptr;
  if (std::error_code absent; fs::is_directory(model, absent)) {
    const std::vector<std::string> names = given.Texts(kTags);
    std::vector<abi::Text> tags;
    for (const std::string& tag : names) tags.push_back(tag.c_str());
    OPMETER_ASSIGN(session,
                   library.Get(abi::kLoadSavedModel, options.get(), nullptr, model.c_str(),
                               tags.data(), static_cast<int>(tags.size()), graph, nullptr));
  } else {
    if (!model.empty()) OPMETER_TRY(ImportGraph(library, model, graph));
    OPMETER_ASSIGN(session, library.Get(abi::kNewSession, graph, options.get()));
  }
  return Owned<abi::Session>(session, [library](abi::Session* owned) {
    static_cast<void>(library.Call(abi::kDeleteSession, owned));
  });
}

Result<std::vector<std::string>> BackendsOf(const Library& library, abi::Session* session) {
  OPMETER_ASSIGN(abi::Devices* const list, library.Get(abi::kListDevices, session));
  const Owned<abi::Devices> devices(list, library[abi::kDeleteDevices]);
  std::vector<std::string> backends;
  for (int i = 0; i < library[abi::kDeviceCount](list); ++i) {
    OPMETER_ASSIGN(const std::string type, library.Get(abi::kDeviceType, list, i));
    if (std::ranges::count(backends, BackendKey(type)) == 0) backends.push_back(BackendKey(type));
  }
  return backends;
}

class TensorFlowSession final : public Session {
 public:
  TensorFlowSession(const Library& library, SessionConfig config, Site site,
                    Owned<abi::Graph> graph, Owned<abi::Session> session)
      : library_(library),
        config_(std::move(config)),
        site_(std::move(site)),
        graph_(std::move(graph)),
        session_(std::move(session)) {}

  Status FindFetches() {
    for (const TensorSpec& spec : config_.fetches) {
      OPMETER_ASSIGN(fetches_.emplace_back(), FindPort(spec.tensor));
    }
    return {};
  }

  const std::vector<TensorSpec>& inputs() const override { return config_.feeds; }
  // The C API does not give the size of the pool, so this follows TensorFlow's rule for it.
  int CountThreads(int /*started*/) const override {
    int threads = config_.options.Count(kThreads).value_or(0);
    if (const char* given = std::getenv("TF_NUM_INTRAOP_THREADS"); threads == 0 && given != nullptr)
      threads = std::atoi(given);
    return threads == 0 ? site_.cores : std::max(threads, 0);
  }

  Status SetInputs(const std::vector<Tensor>& inputs) override {
    feeds_.clear();
    values_.clear();
    owned_values_.clear();
    for (const Tensor& tensor : inputs) {
      const auto spec = std::ranges::find(config_.feeds, tensor.name, &TensorSpec::name);
      OPMETER_CHECK(spec != config_.feeds.end());
      OPMETER_ASSIGN(const abi::Port port, FindPort(spec->tensor));
      OPMETER_ASSIGN(Owned<abi::Tensor> value, ToValue(library_, tensor));
      feeds_.push_back(port);
      values_.push_back(value.get());
      owned_values_.push_back(std::move(value));
    }
    return {};
  }

  Status Run() override { return Compute(nullptr, nullptr); }

  Result<std::vector<Tensor>> RunForOutputs() override {
    std::vector<Tensor> outputs;
    OPMETER_TRY(Compute(nullptr, nullptr, &outputs));
    return outputs;
  }

  Status RunProfiled() override {
    const bool on_cpu = config_.options.Text(kBackendName) == "cpu";
    const std::string_view level = on_cpu ? kSoftwareTrace : kFullTrace;
    const abi::Buffer options{level.data(), level.size()};
    const auto metadata = library_.New(abi::kNewBuffer, abi::kDeleteBuffer);
    OPMETER_TRY(Compute(&options, metadata.get()));
    std::ofstream file(fmt::format("{}/{:08}.pb", site_.profile_folder, profiled_runs_++),
                       std::ios::binary);
    file.write(static_cast<const char*>(metadata->data),
               static_cast<std::streamsize>(metadata->size));
    if (file.flush()) return {};
    return {Code::kFailed, Origin::kSystem, "a profile cannot be written (is TMPDIR full?)"};
  }

 private:
  // `tensor` is "node:index".
  Result<abi::Port> FindPort(const std::string& tensor) const {
    const std::size_t colon = tensor.rfind(':');
    OPMETER_CHECK(colon != std::string::npos);
    const std::string name = tensor.substr(0, colon);
    abi::Port port{library_[abi::kOperationByName](graph_.get(), name.c_str())};
    if (port.node == nullptr) {
      return BadInput(fmt::format(
          "the graph has no node {} outside its functions, so that cannot be fed or fetched",
          name));
    }
    const int count = library_[abi::kOperationNumOutputs](port.node);
    const char* const end = std::to_address(tensor.end());
    const auto [stop, error] = std::from_chars(&tensor[colon + 1], end, port.index);
    if (error == std::errc() && stop == end && port.index >= 0 && port.index < count) return port;
    return BadInput(fmt::format("the graph has no tensor {}: that node has {} output{}", tensor,
                                count, count == 1 ? "" : "s"));
  }

  Status Compute(const abi::Buffer* options, abi::Buffer* metadata,
                 std::vector<Tensor>* kept = nullptr) {
    thread_local const Owned<abi::Error> kError = library_.New(abi::kNewStatus, abi::kDeleteStatus);
    thread_local std::vector<abi::Tensor*> results;
    results.resize(fetches_.size());
    run_(session_.get(), options, feeds_.data(), values_.data(), static_cast<int>(feeds_.size()),
         fetches_.data(), results.data(), static_cast<int>(fetches_.size()), nullptr, 0, metadata,
         kError.get());
    if (code_of_(kError.get()) != 0) return library_.Check(kError.get());
    for (std::size_t i = 0; i < results.size(); ++i) {
      if (kept != nullptr)
        kept->push_back(FromValue(library_, results[i], config_.fetches[i].name));
      delete_tensor_(results[i]);
    }
    return {};
  }

  Library library_;
  abi::RunFunction* run_ = library_[abi::kRun];
  int (*code_of_)(const abi::Error*) = library_[abi::kGetCode];
  void (*delete_tensor_)(abi::Tensor*) = library_[abi::kDeleteTensor];

  SessionConfig config_;
  Site site_;
  Owned<abi::Graph> graph_;
  Owned<abi::Session> session_;
  std::vector<abi::Port> feeds_;
  std::vector<abi::Tensor*> values_;
  std::vector<Owned<abi::Tensor>> owned_values_;
  std::vector<abi::Port> fetches_;
  std::size_t profiled_runs_ = 0;
};

class TensorFlow final : public Runtime {
 public:
  explicit TensorFlow(Library library) : library_(library) {}

  std::string version() const override { return library_[abi::kVersion](); }

  // A process's first session fixes the size of its thread pool, so Open must not call this.
  Result<std::vector<std::string>> Backends() override {
    const auto graph = library_.New(abi::kNewGraph, abi::kDeleteGraph);
    OPMETER_ASSIGN(const auto session, Start(library_, {}, "", graph.get()));
    return BackendsOf(library_, session.get());
  }

  Result<std::unique_ptr<Session>> Open(const SessionConfig& config, const Site& site) override {
    for (const std::string& path : config.options.Texts(kCustomOps)) {
      OPMETER_TRY(AsBadFlag(library_.Call(abi::kLoadLibrary, path.c_str()), "--custom-ops"));
    }
    auto graph = library_.New(abi::kNewGraph, abi::kDeleteGraph);
    Result<Owned<abi::Session>> started = Start(library_, config.options, site.model, graph.get());
    if (!started.ok()) return AsBadFlag(std::move(started).status(), "TensorFlow cannot load it");
    OPMETER_ASSIGN(const auto backends, BackendsOf(library_, started->get()));
    if (const std::string backend = config.options.Text(kBackendName);
        std::ranges::count(backends, backend) == 0) {
      return NotFound(fmt::format("--backend {}: this TensorFlow has only {}", backend,
                                  fmt::join(backends, ", ")));
    }
    auto session = std::make_unique<TensorFlowSession>(library_, config, site, std::move(graph),
                                                       *std::move(started));
    OPMETER_TRY(session->FindFetches());
    return session;
  }

 private:
  Library library_;
};

Result<std::unique_ptr<Runtime>> Load(const std::string& path) {
  OPMETER_ASSIGN(const Library library, Library::Open(path));
  return std::make_unique<TensorFlow>(library);
}

}  // namespace

extern const Loader kLoader = {kInfo, Load};

}  // namespace opmeter::tensorflow
