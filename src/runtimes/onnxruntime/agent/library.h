#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "agent/shared_library.h"
#include "base/result.h"
#include "runtimes/onnxruntime/abi.h"
#include "runtimes/session.h"

namespace opmeter::onnxruntime {

template <typename T>
using Owned = std::unique_ptr<T, void (*)(T*)>;

// A loaded build of ONNX Runtime, with its environment. It is never unloaded, so copies are cheap
// and stay valid.
class Library {
 public:
  static Result<Library> Open(const std::string& path);

  const std::string& version() const { return version_; }
  bool IsAtLeast(std::uint32_t version) const { return minor_version_ >= version; }
  abi::Env* env() const { return env_; }
  abi::Allocator* allocator() const { return allocator_; }

  template <typename Signature>
  Signature* operator[](abi::Slot<Signature> slot) const {
    return reinterpret_cast<Signature*>(table_[slot.index]);
  }

  // Calls a function that can fail.
  template <typename Signature, typename... Arguments>
  Status Call(abi::Slot<Signature> slot, Arguments... arguments) const {
    abi::Error* error = (*this)[slot](arguments...);
    return error == nullptr ? Status() : ToStatus(error);
  }

  // Calls a function whose last parameter receives an object that `release` frees.
  template <typename T, typename Signature, typename... Arguments>
  Result<Owned<T>> Create(abi::Slot<void(T*)> release, abi::Slot<Signature> slot,
                          Arguments... arguments) const {
    T* object = nullptr;
    OPMETER_TRY(Call(slot, arguments..., &object));
    return Owned<T>(object, (*this)[release]);
  }

  // The same for a function that only some builds export.
  template <typename Signature, typename... Arguments>
  Status Call(Function<Signature> function, Arguments... arguments) const {
    if (!file_.Has(function.name))
      return NotFound(std::string("this ONNX Runtime does not export ") + function.name);
    abi::Error* error = file_[function](arguments...);
    return error == nullptr ? Status() : ToStatus(error);
  }

 private:
  explicit Library(SharedLibrary file) : file_(file) {}
  Status ToStatus(abi::Error* error) const;

  SharedLibrary file_;
  void* const* table_ = nullptr;
  std::string version_;
  std::uint32_t minor_version_ = 0;
  abi::Env* env_ = nullptr;
  abi::Allocator* allocator_ = nullptr;
};

// The runtime's message on one line, less the C++ file names and signatures that it quotes.
std::string TidyMessage(std::string_view message);

}  // namespace opmeter::onnxruntime
