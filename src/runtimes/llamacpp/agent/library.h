#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "agent/shared_library.h"
#include "runtimes/llamacpp/abi.h"
#include "runtimes/options.h"

namespace opmeter::llamacpp {

template <typename T>
using Owned = std::unique_ptr<T, std::function<void(T*)>>;

struct Gpu {
  abi::Device* device;
  std::string backend;  // Such as "cuda".
  std::string description;
};

struct Observer {
  abi::NodeCallback* function = nullptr;
  void* data = nullptr;
};

struct ContextRequest {
  std::int64_t tokens = 0;
  Observer observer;
  std::uint32_t tokens_at_once = 512;
};

// A loaded libllama, whose structs have been found to have a known layout.
class Library : public SharedLibrary {
 public:
  static Result<Library> Open(const std::string& path);

  std::string version() const;
  std::string_view usual_attention() const { return attention_is_enum_ ? "auto" : "off"; }
  std::vector<Gpu> Gpus() const;
  // The processor's vector instructions that this build does not use. It may be empty.
  std::string UnusedInstructions() const;
  // Whether a lasting pool of threads is safe where the callback splits a graph.
  bool CanTraceOnPool() const;

  // `devices` ends with null.
  Result<Owned<abi::Model>> LoadModel(const std::string& path, abi::Device** devices,
                                      int gpu_layers) const;
  Result<Owned<abi::Pool>> NewPool(int threads) const;
  Result<Owned<abi::Context>> NewContext(abi::Model* model, const Options& options,
                                         const ContextRequest& request) const;

  // The error for a library whose `part` is not as opmeter knows it.
  static Status Unknown(std::string_view part);

 private:
  explicit Library(SharedLibrary library) : SharedLibrary(library) {}

  Status FindLayout();

  // Offsets in a context's parameters.
  std::size_t callback_ = 0;
  std::size_t attention_ = 0;
  std::size_t full_windows_ = 0;  // 0 if there is no such flag.
  bool attention_is_enum_ = false;
};

}  // namespace opmeter::llamacpp
