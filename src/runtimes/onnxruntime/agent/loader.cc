#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "agent/os/os.h"
#include "runtimes/onnxruntime/agent/backends.h"
#include "runtimes/onnxruntime/agent/captured.h"
#include "runtimes/onnxruntime/agent/decoder.h"
#include "runtimes/onnxruntime/agent/wheels.h"
#include "runtimes/onnxruntime/capture.h"
#include "runtimes/onnxruntime/info.h"

namespace opmeter::onnxruntime {
namespace {

// The runtime's numbers for kLevels.
constexpr std::array kLevelNumbers = {0, 1, 2, 99};

// 0 leaves the choice to the runtime, which then pins a thread to each core of the machine, whether
// or not this process may use that core.
int ThreadsToAsk(const Options& given, const Site& site) {
  const int threads = given.Count(kThreads).value_or(0);
  return threads > 0 ? threads : site.is_confined ? site.physical_cores : 0;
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
  if (given.Text(kArena) == "release") os::ReturnLargeBlocksAtOnce();
  if (site.frees_at_once || (given.Has(kArena) && given.Text(kArena) != "on")) {
    OPMETER_TRY(library.Call(abi::kDisableCpuMemArena, options));
    OPMETER_TRY(library.Call(abi::kDisableMemPattern, options));
  }
  if (!site.graph_file.empty()) {
    OPMETER_TRY(library.Call(abi::kSetOptimizedModelFilePath, options,
                             os::NativePath(site.graph_file.c_str()).c_str()));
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
    OPMETER_TRY(AsBadFlag(
        library.Call(abi::kRegisterCustomOpsLibrary, options, os::NativePath(path.c_str()).c_str()),
        "--custom-ops"));
  }
  return AppendBackend(library, given, site, options);
}

Result<std::unique_ptr<OrtSession>> MakeSession(LoadedModel model, const SessionConfig& config) {
  if (config.decoder) return MakeDecoderSession(std::move(model), *config.decoder);
  if (AsksForCapture(config.options))
    return MakeCapturedSession(std::move(model), config.options.Text(kBackendName));
  return std::make_unique<OrtSession>(std::move(model));
}

Result<std::unique_ptr<Session>> OpenSession(const Library& library, const SessionConfig& config,
                                             const Site& site) {
  const Options& given = config.options;
  OPMETER_ASSIGN(const auto options,
                 library.Create(abi::kReleaseSessionOptions, abi::kCreateSessionOptions));
  OPMETER_ASSIGN(BackendFacts backend, Configure(library, given, site, options.get()));
  if (!site.profile_folder.empty() && !library.IsAtLeast(abi::kRunProfilingVersion)) {
    const std::string prefix = site.profile_folder + "/session";
    OPMETER_TRY(
        library.Call(abi::kEnableProfiling, options.get(), os::NativePath(prefix.c_str()).c_str()));
  }
  OPMETER_ASSIGN(auto handle, library
                                  .Create(abi::kReleaseSession, abi::kCreateSession, library.env(),
                                          os::NativePath(site.model.c_str()).c_str(), options.get())
                                  .WithContext("ONNX Runtime cannot load it"));
  if (backend.device.empty()) backend.device = NvidiaDeviceOf(given);
  LoadedModel model{library, std::move(handle), site.profile_folder, std::move(backend),
                    ThreadsToAsk(given, site)};
  OPMETER_ASSIGN(std::unique_ptr<OrtSession> session, MakeSession(std::move(model), config));
  OPMETER_TRY(session->ReadSignature(given.Texts(kOutputName)));
  return session;
}

class OrtRuntime final : public Runtime {
 public:
  explicit OrtRuntime(Library library) : library_(std::move(library)) {}

  std::string version() const override { return library_.version(); }
  Result<std::vector<std::string>> Backends() override { return BuiltInBackends(library_); }
  Result<std::unique_ptr<Session>> Open(const SessionConfig& config, const Site& site) override {
    return OpenSession(library_, config, site);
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
