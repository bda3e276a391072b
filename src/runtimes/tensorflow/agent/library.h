#pragma once

#include <functional>
#include <memory>
#include <string>

#include "agent/shared_library.h"
#include "base/result.h"
#include "runtimes/tensorflow/abi.h"

namespace opmeter::tensorflow {

template <typename T>
using Owned = std::unique_ptr<T, std::function<void(T*)>>;

// A loaded libtensorflow.
class Library : public SharedLibrary {
 public:
  static Result<Library> Open(const std::string& path);

  template <typename T>
  Owned<T> New(abi::Function<T*()> create, abi::Function<void(T*)> destroy) const {
    return {(*this)[create](), (*this)[destroy]};
  }

  // These two call a function whose last parameter receives its error.
  template <typename Type, typename... Arguments>
  Status Call(abi::Function<Type> function, Arguments... arguments) const {
    const Owned<abi::Error> error = New(abi::kNewStatus, abi::kDeleteStatus);
    (*this)[function](arguments..., error.get());
    return Check(error.get());
  }

  template <typename T, typename... Parameters, typename... Arguments>
  Result<T> Get(abi::Function<T(Parameters...)> function, Arguments... arguments) const {
    const Owned<abi::Error> error = New(abi::kNewStatus, abi::kDeleteStatus);
    T value = (*this)[function](arguments..., error.get());
    OPMETER_TRY(Check(error.get()));
    return value;
  }

  Status Check(const abi::Error* error) const;

 private:
  explicit Library(SharedLibrary library) : SharedLibrary(library) {}
};

}  // namespace opmeter::tensorflow
