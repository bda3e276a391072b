#pragma once

#include <memory>
#include <string>

#include "agent/shared_library.h"
#include "base/result.h"
#include "runtimes/litert/abi.h"

namespace opmeter::litert {

template <typename T>
using Owned = std::unique_ptr<T, void (*)(T*)>;

// A loaded libLiteRt.
class Library : public SharedLibrary {
 public:
  static Result<Library> Open(const std::string& path);

  // It loads the accelerators of this set that are beside the library.
  Result<Owned<abi::Environment>> CreateEnvironment(int accelerators) const;

  template <typename Type, typename... Arguments>
  Status Call(abi::Function<Type> function, Arguments... arguments) const {
    return Check((*this)[function](arguments...), function.name);
  }

  // Calls a function whose last parameter receives its result.
  template <typename T, typename Type, typename... Arguments>
  Result<T> Get(abi::Function<Type> function, Arguments... arguments) const {
    T value{};
    OPMETER_TRY(Call(function, arguments..., &value));
    return value;
  }

  template <typename T, typename Type, typename... Arguments>
  Result<Owned<T>> Create(abi::Function<void(T*)> destroy, abi::Function<Type> function,
                          Arguments... arguments) const {
    OPMETER_ASSIGN(T* const object, Get<T*>(function, arguments...));
    return Owned<T>(object, (*this)[destroy]);
  }

  static Status Check(abi::Error error, const char* function) {
    return error == 0 ? Status() : Explain(error, function);
  }

 private:
  Library(SharedLibrary library, std::string folder)
      : SharedLibrary(library), folder_(std::move(folder)) {}

  static Status Explain(abi::Error error, const char* function);

  std::string folder_;
};

}  // namespace opmeter::litert
