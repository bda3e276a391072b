#pragma once

#include <source_location>

#include "base/result.h"
#include "base/text_buffer.h"
#include "opmeter/onnxruntime.h"
#include "runtimes/onnxruntime/hook_abi.h"

namespace opmeter::hooks::ort {

namespace abi = onnxruntime::abi;

// The app's own copy of the runtime.
class Api {
 public:
  static Result<Api> Of(const OrtApiBase* runtime);

  const char* version() const { return version_; }
  bool IsAtLeast(std::uint32_t minor) const { return minor_ >= minor; }

  template <typename Signature>
  Signature* operator[](abi::Slot<Signature> slot) const {
    return reinterpret_cast<Signature*>(table_[slot.index]);
  }

  // Whether it worked. The hook goes on without what the runtime will not give.
  template <typename Signature, typename... Arguments>
  bool Try(abi::Slot<Signature> slot, Arguments... arguments) const {
    return Drop((*this)[slot](arguments...));
  }
  bool Drop(abi::Error* error) const {
    if (error != nullptr) (*this)[abi::kReleaseStatus](error);
    return error == nullptr;
  }

  // Null for null. The runtime's error stays its owner's.
  opmeter_status ToStatus(const abi::Error* error,
                          std::source_location where = std::source_location::current()) const;

  abi::Allocator* allocator() const { return allocator_; }
  // Copies and frees what that allocator gave.
  TextBuffer Take(char* text) const;

 private:
  void* const* table_ = nullptr;
  const char* version_ = "";
  std::uint32_t minor_ = 0;
  abi::Allocator* allocator_ = nullptr;
};

// The public headers know the runtime's handles by its own names.
template <typename To, typename From>
To* As(From* handle) {
  return reinterpret_cast<To*>(handle);
}

}  // namespace opmeter::hooks::ort
