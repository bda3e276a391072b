#include "runtimes/llamacpp/agent/library.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>
#include <filesystem>

#include "agent/os/os.h"
#include "runtimes/llamacpp/info.h"
#include "runtimes/session.h"

namespace opmeter::llamacpp {
namespace {

constexpr std::int32_t kHalf = 1;
constexpr std::size_t kGpuLayersAt = 16;
// From the callback, which is followed by its data and the types of the keys and the values.
constexpr std::size_t kTypesAfter = 16;

template <typename T>
T Get(const abi::Parameters& parameters, std::size_t offset) {
  T value{};
  std::memcpy(&value, &parameters.bytes.at(offset), sizeof value);
  return value;
}

void Set(abi::Parameters& parameters, std::size_t offset, auto value) {
  std::memcpy(&parameters.bytes.at(offset), static_cast<const void*>(&value), sizeof value);
}

void Log(int level, const char* text, void* /*data*/) {
  constexpr int kDebug = 1;
  constexpr int kError = 4;
  if (level != kDebug) fmt::print(stderr, "{}{}", level == kError ? "ERROR: " : "", text);
}

Status RuntimeFailure(std::string_view what) { return {Code::kFailed, Origin::kRuntime, what}; }

}  // namespace

Status Library::Unknown(std::string_view part) {
  return Unsupported(
      fmt::format("opmeter does not know this llama.cpp's {}; use a build from June 2025 (b5649) "
                  "to version 1.0, or a newer opmeter",
                  part));
}

Result<Library> Library::Open(const std::string& path) {
  OPMETER_ASSIGN(const SharedLibrary shared, SharedLibrary::Open(path));
  if (!shared.Has(abi::kBackendInit.name)) {
    return BadInput(
        fmt::format("{} is not llama.cpp's library: it has no {}", path, abi::kBackendInit.name));
  }
  for (const char* name : {abi::kDecode.name, abi::kMemory.name, abi::kForget.name,
                           abi::kLoadModel.name, abi::kNewContext.name, abi::kOverhead.name}) {
    if (!shared.Has(name)) return Unknown(fmt::format("API, which has no {}", name));
  }
  Library library(shared);
  OPMETER_TRY(library.FindLayout());
  library[abi::kLogSet](Log, nullptr);
  // Some builds choose their backends as they start. Its own search would try the working folder.
  const std::filesystem::path folder = std::filesystem::path(path).parent_path();
  for (const std::filesystem::path& place :
       {folder, folder.parent_path() / "bin", folder.parent_path() / "libexec",
        folder / "ggml/backends0"}) {
    if (library[abi::kFindRegistry]("CPU") == nullptr)
      library[abi::kLoadBackends](place.string().c_str());
  }
  library[abi::kBackendInit]();
  if (library[abi::kFindRegistry]("CPU") == nullptr)
    return NotFound(
        fmt::format("llama.cpp found no libggml-cpu beside {}; set GGML_BACKEND_PATH to the path "
                    "of libggml-cpu",
                    path));
  return library;
}

// The fields are known by their defaults.
Status Library::FindLayout() {
  using Ints = std::array<std::int32_t, 4>;
  using Words = std::array<std::int32_t, 6>;
  if ((*this)[abi::kOverhead]() != abi::kTensorOverhead) return Unknown("tensor layout");
  const abi::Parameters model = (*this)[abi::kModelDefaults]();
  const auto layers = Get<std::int32_t>(model, kGpuLayersAt);
  if (Get<Ints>(model, 0) != Ints{} || (layers != -1 && layers != 0 && layers != 999))
    return Unknown("model parameters");
  const abi::Parameters context = (*this)[abi::kContextDefaults]();
  for (std::size_t at = 56; at < 192 && callback_ == 0; at += 8) {
    if (Get<Words>(context, at) == Words{0, 0, 0, 0, kHalf, kHalf}) callback_ = at;
  }
  attention_is_enum_ = Has(abi::kFlashAttentionName.name);
  // The enum is the last of four that are unspecified. The flag follows one that is on.
  for (std::size_t at = 16; attention_is_enum_ && attention_ == 0 && at < callback_; at += 4) {
    if (Get<Ints>(context, at) == Ints{-1, -1, -1, -1}) attention_ = at + 12;
  }
  if (const std::size_t flags = callback_ + kTypesAfter + 24;
      !attention_is_enum_ &&
      Get<std::array<char, 3>>(context, flags) == std::array<char, 3>{0, 1, 0})
    attention_ = flags + 2;
  // swa_full is the last of three flags that are on.
  for (std::size_t at = callback_ + kTypesAfter + 24; at < callback_ + 80 && full_windows_ == 0;
       ++at) {
    if (Get<std::array<char, 4>>(context, at) == std::array<char, 4>{1, 1, 1, 0})
      full_windows_ = at + 2;
  }
  if (Get<Ints>(context, 0) != Ints{512, 2048, 512, 1} || callback_ == 0 || attention_ == 0)
    return Unknown("context parameters");
  return {};
}

std::string Library::version() const {
  constexpr std::string_view kOfBuild = "0.0.";
  if (Has(abi::kVersion.name)) return (*this)[abi::kVersion]();
  if (!Has(abi::kGgmlVersion.name)) return "";
  const std::string ggml = (*this)[abi::kGgmlVersion]();
  return ggml.starts_with(kOfBuild) ? "b" + ggml.substr(kOfBuild.size()) : "with ggml " + ggml;
}

std::vector<Gpu> Library::Gpus() const {
  std::vector<Gpu> gpus;
  for (std::size_t i = 0; i < (*this)[abi::kCountDevices](); ++i) {
    abi::Device* const device = (*this)[abi::kDevice](i);
    std::string backend =
        BackendKey((*this)[abi::kRegistryName]((*this)[abi::kRegistryOf](device)));
    if (backend != "cpu" && backend != "blas")
      gpus.push_back({device, std::move(backend), (*this)[abi::kDeviceDescription](device)});
  }
  return gpus;
}

std::string Library::UnusedInstructions() const {
  const std::string_view used = (*this)[abi::kSystemInfo]();
  if (os::HasFeature("avx2") && used.find("AVX2 = 1") == used.npos) return "AVX2";
  if (os::HasFeature("asimddp") && used.find("DOTPROD = 1") == used.npos)
    return "Arm's dot products";
  return "";
}

// The parts of a split graph differ in their number of threads. Until December 2025, ggml's own
// pool could then run a part twice, and crash. llama_log_get came in the week after the repair.
bool Library::CanTraceOnPool() const {
  const std::string_view used = (*this)[abi::kSystemInfo]();
  return Has(abi::kLogGet.name) || used.find("OPENMP = 1") != used.npos;
}

Result<Owned<abi::Model>> Library::LoadModel(const std::string& path, abi::Device** devices,
                                             int gpu_layers) const {
  abi::Parameters parameters = (*this)[abi::kModelDefaults]();
  Set(parameters, 0, devices);
  Set(parameters, kGpuLayersAt, std::int32_t{gpu_layers});
  Owned<abi::Model> model((*this)[abi::kLoadModel](path.c_str(), parameters),
                          (*this)[abi::kFreeModel]);
  if (model == nullptr) return RuntimeFailure("llama.cpp cannot load it");
  return model;
}

// Without a lasting pool, a build that has no OpenMP starts its threads anew for each part of a
// graph.
Result<Owned<abi::Pool>> Library::NewPool(int threads) const {
  const auto find = [&]<typename Type>(Function<Type> function) {
    return reinterpret_cast<Type*>(
        (*this)[abi::kFindFunction]((*this)[abi::kFindRegistry]("CPU"), function.name));
  };
  if (find(abi::kNewPool) == nullptr || find(abi::kFreePool) == nullptr) return Unknown("threads");
  abi::Parameters parameters{};
  (*this)[abi::kPoolDefaults](&parameters, threads);
  Owned<abi::Pool> pool(find(abi::kNewPool)(&parameters), find(abi::kFreePool));
  if (pool == nullptr) return RuntimeFailure("llama.cpp cannot start its threads");
  return pool;
}

Result<Owned<abi::Context>> Library::NewContext(abi::Model* model, const Options& options,
                                                const ContextRequest& request) const {
  abi::Parameters parameters = (*this)[abi::kContextDefaults]();
  Set(parameters, 0, static_cast<std::uint32_t>(request.tokens));
  Set(parameters, 8, request.tokens_at_once);
  Set(parameters, callback_, request.observer);
  // As in llama.cpp's own programs, a sliding window's cache is only as long as the window.
  if (full_windows_ != 0) Set(parameters, full_windows_, false);
  const std::int32_t type = NumberOfCacheType(options);
  Set(parameters, callback_ + kTypesAfter, std::array{type, type});
  if (const bool is_on = options.Text(kFlashAttention) == "on"; options.Has(kFlashAttention)) {
    attention_is_enum_ ? Set(parameters, attention_, std::int32_t{is_on ? 1 : 0})
                       : Set(parameters, attention_, is_on);
  }
  Owned<abi::Context> context((*this)[abi::kNewContext](model, parameters),
                              (*this)[abi::kFreeContext]);
  if (context == nullptr) return RuntimeFailure("llama.cpp cannot create a context");
  return context;
}

}  // namespace opmeter::llamacpp
