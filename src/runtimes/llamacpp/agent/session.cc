#include "runtimes/session.h"

#include <fmt/format.h>

#include <algorithm>

#include "runtimes/llamacpp/agent/tracer.h"
#include "runtimes/llamacpp/info.h"
#include "runtimes/steps.h"

namespace opmeter::llamacpp {
namespace {

class LlamaSession final : public Session {
 public:
  LlamaSession(const Library& library, Options options, const Site& site)
      : library_(library),
        options_(std::move(options)),
        state_file_(site.state_folder + "/past"),
        threads_(options_.Count(kThreads).value_or(0)),
        decode_(library[abi::kDecode]),
        logits_(library[abi::kLogits]) {
    if (threads_ == 0) threads_ = std::max(site.physical_cores, 1);
    if (!site.profile_folder.empty()) tracer_ = std::make_unique<Tracer>(library);
  }

  Status Load(const std::string& path) {
    constexpr int kAllLayers = 999;
    OPMETER_TRY(ChooseDevices());
    const int layers = devices_[0] == nullptr ? 0 : options_.Count(kGpuLayers).value_or(kAllLayers);
    OPMETER_ASSIGN(model_, library_.LoadModel(path, devices_.data(), layers));
    if (tracer_ == nullptr || library_.CanTraceOnPool()) {
      OPMETER_ASSIGN(pool_, library_.NewPool(threads_));
    }
    vocabulary_ = library_[abi::kVocabulary](model_.get());
    if (!options_.Has(kFlashAttention))
      backend_.defaults.emplace_back(kFlashAttention.setting, library_.usual_attention());
    backend_.unused_instructions = library_.UnusedInstructions();
    // As llama.cpp's own programs do, which also starts OpenMP's threads.
    OPMETER_TRY(NewContext({1, OwnObserver()}));
    if (tracer_ != nullptr) tracer_->BeginCalibration();
    OPMETER_TRY(Decode(std::array{0}));
    // The inputs decide the size of the context that runs.
    context_.reset();
    room_ = 0;
    if (tracer_ == nullptr) return {};
    OPMETER_ASSIGN(backend_.idle_call, tracer_->EndCalibration());
    return {};
  }

  const std::vector<TensorSpec>& inputs() const override { return Steps::Specs(); }
  BackendFacts backend() const override { return backend_; }
  int CountThreads(int /*started*/) const override { return threads_; }
  bool serves_many_callers() const override { return false; }

  Status SetInputs(const std::vector<Tensor>& inputs) override {
    const std::int64_t old_past = steps_.past();
    OPMETER_ASSIGN(steps_, Steps::From(inputs, library_[abi::kCountTokens](vocabulary_)));
    is_ready_ = false;
    if (steps_.past() == old_past && steps_.room() <= room_) return {};
    if (steps_.past() > 0) OPMETER_TRY(MakeUpPast());
    OPMETER_TRY(NewContext({steps_.room(), OwnObserver()}));
    return RestorePast();
  }

  Status Ready() override {
    if (std::exchange(is_ready_, true) || !steps_.is_first()) return {};
    // A recurrent model cannot forget only its latest tokens, and a long reply slides a window on.
    constexpr std::int64_t kShortReply = 256;
    const auto past = static_cast<std::int32_t>(steps_.past());
    const bool is_rewound = past > 0 && steps_.room() - past <= kShortReply &&
                            library_[abi::kForget](memory(), 0, past, -1);
    return is_rewound ? Status() : RestorePast();
  }

  Status Run() override {
    OPMETER_TRY(Ready());
    is_ready_ = false;
    OPMETER_TRY(Decode(steps_.ids()));
    steps_.Advance();
    return {};
  }

  Result<std::vector<Tensor>> RunForOutputs() override {
    OPMETER_TRY(Run());
    const std::int64_t count = library_[abi::kCountTokens](vocabulary_);
    const auto* const logits = reinterpret_cast<const char*>(logits_(context_.get(), -1));
    return std::vector<Tensor>{
        {Steps::kLogits, ElementType::kFloat32, {count}, {logits, count * sizeof(float)}}};
  }

  Status RunProfiled() override {
    OPMETER_CHECK(tracer_ != nullptr);
    OPMETER_TRY(Ready());
    tracer_->Begin(steps_.position() + std::ssize(steps_.ids()));
    Status status = Run();
    tracer_->End();
    return status;
  }

  std::vector<TracedRun> TakeTracedRuns() override {
    return tracer_ == nullptr ? std::vector<TracedRun>() : tracer_->TakeRuns();
  }

  Result<std::vector<FlowStep>> TraceFlow() override {
    OPMETER_CHECK(tracer_ != nullptr);
    OPMETER_TRY(Ready());
    tracer_->BeginFlow();
    Status status = Run();
    std::vector<FlowStep> flow = tracer_->EndFlow();
    OPMETER_TRY(std::move(status));
    return flow;
  }

  Result<CacheFacts> DescribeCache() override {
    return CacheFacts{steps_.past() > 0 ? past_bytes_
                                        : library_[abi::kStateSize](context_.get(), 0)};
  }

  Result<std::vector<std::int32_t>> Tokenise(const std::string& text) override {
    constexpr std::size_t kRoomForMarks = 8;
    if (library_[abi::kVocabularyType](vocabulary_) == 0) return NotFound("it holds no tokenizer");
    // A tokenizer may spell a space in three bytes, each a token.
    std::vector<std::int32_t> ids(3 * text.size() + kRoomForMarks);
    const std::int32_t count =
        library_[abi::kTokenise](vocabulary_, text.data(), static_cast<std::int32_t>(text.size()),
                                 ids.data(), static_cast<std::int32_t>(ids.size()), true, true);
    OPMETER_CHECK(count >= 0);
    ids.resize(count);
    return ids;
  }

 private:
  abi::Memory* memory() const { return library_[abi::kMemory](context_.get()); }
  Observer OwnObserver() const { return tracer_ == nullptr ? Observer() : tracer_->observer(); }

  Status ChooseDevices() {
    const std::string wanted = options_.Text(kBackendName);
    for (const Gpu& gpu : library_.Gpus()) {
      if (wanted != "gpu" && wanted != gpu.backend) continue;
      devices_.push_back(gpu.device);
      backend_.device += (backend_.device.empty() ? "" : ", ") + gpu.description;
    }
    if (devices_.empty() && wanted != "cpu") {
      return Unsupported(fmt::format(
          "--backend {}: this llama.cpp finds no such device; `opmeter doctor` lists its backends",
          wanted));
    }
    devices_.push_back(nullptr);
    return {};
  }

  Status NewContext(ContextRequest request) {
    constexpr std::int64_t kLeastRoom = 256;
    context_.reset();
    room_ = request.tokens = std::max(request.tokens, kLeastRoom);
    OPMETER_ASSIGN(context_, library_.NewContext(model_.get(), options_, request));
    library_[abi::kAttachPool](context_.get(), pool_.get(), pool_.get());
    library_[abi::kSetThreads](context_.get(), threads_, threads_);
    batch_size_ = library_[abi::kBatchSize](context_.get());
    return {};
  }

  Status Decode(std::span<const std::int32_t> ids) const {
    for (std::size_t done = 0; done < ids.size(); done += batch_size_) {
      const auto count = static_cast<std::int32_t>(std::min(batch_size_, ids.size() - done));
      if (const int code = decode_(context_.get(), {count, &ids[done], {}}); code != 0)
        return {Code::kFailed, Origin::kRuntime, fmt::format("llama_decode gave {}", code)};
    }
    // This waits for a device.
    if (logits_(context_.get(), -1) == nullptr) return Unsupported("it gives no logits");
    return {};
  }

  // A context whose callback stops each graph at its first node takes its cache's cells without
  // computing them. Its state goes through a file, which adds nothing to the peak of memory.
  Status MakeUpPast() {
    const auto stop = [](const abi::Tensor* /*node*/, bool ask, void* /*data*/) { return ask; };
    // A larger part would go to BLAS or a device, whose nodes the callback cannot stop.
    constexpr std::uint32_t kAtOnce = 16;
    OPMETER_TRY(NewContext({steps_.room(), {stop}, kAtOnce}));
    const std::vector<std::int32_t> ids(steps_.past());
    OPMETER_TRY(Decode(ids));
    past_bytes_ = library_[abi::kStateSize](context_.get(), 0);
    if (library_[abi::kSaveState](context_.get(), state_file_.c_str(), 0, ids.data(), 0) == 0)
      return {Code::kFailed, Origin::kRuntime, "llama.cpp cannot save its cache (is TMPDIR full?)"};
    return {};
  }

  Status RestorePast() {
    library_[abi::kClearMemory](memory(), false);
    std::int32_t id = 0;
    std::size_t count = 0;
    if (steps_.past() > 0 &&
        library_[abi::kLoadState](context_.get(), state_file_.c_str(), 0, &id, 1, &count) == 0)
      return {Code::kFailed, Origin::kRuntime, "llama.cpp cannot load its cache"};
    return {};
  }

  Library library_;
  Options options_;
  std::string state_file_;
  int threads_;
  std::int32_t (*decode_)(abi::Context*, abi::Batch);
  const float* (*logits_)(abi::Context*, std::int32_t);
  BackendFacts backend_;
  std::vector<abi::Device*> devices_;
  std::unique_ptr<Tracer> tracer_;  // Null unless the session can be profiled.
  Owned<abi::Model> model_;
  const abi::Vocabulary* vocabulary_ = nullptr;
  Owned<abi::Pool> pool_;  // Without it, each graph starts threads of its own.
  Owned<abi::Context> context_;
  std::int64_t room_ = 0;  // In the context, in tokens.
  std::size_t batch_size_ = 1;
  std::size_t past_bytes_ = 0;
  Steps steps_;
  bool is_ready_ = false;
};

class LlamaRuntime final : public Runtime {
 public:
  explicit LlamaRuntime(Library library) : library_(library) {}

  std::string version() const override { return library_.version(); }

  Result<std::vector<std::string>> Backends() override {
    std::vector<std::string> backends = {"cpu"};
    for (const Gpu& gpu : library_.Gpus()) {
      if (backends.back() != gpu.backend) backends.push_back(gpu.backend);
    }
    return backends;
  }

  Result<std::unique_ptr<Session>> Open(const SessionConfig& config, const Site& site) override {
    auto session = std::make_unique<LlamaSession>(library_, config.options, site);
    OPMETER_TRY(session->Load(site.model));
    return session;
  }

 private:
  Library library_;
};

Result<std::unique_ptr<Runtime>> Load(const std::string& path) {
  OPMETER_ASSIGN(const Library library, Library::Open(path));
  return std::make_unique<LlamaRuntime>(library);
}

}  // namespace

extern const Loader kLoader = {kInfo, Load};

}  // namespace opmeter::llamacpp
