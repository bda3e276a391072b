#pragma once

#include <string>

#include "base/result.h"
#include "runtimes/function.h"

namespace opmeter {

// It is never unloaded, so copies stay valid.
class SharedLibrary {
 public:
  static Result<SharedLibrary> Open(const std::string& path);

  bool Has(const char* name) const;

  // Looking a function up takes time, so those that are timed are looked up once. One that is
  // missing ends the process, whose last words opmeter reports.
  template <typename Type>
  Type* operator[](Function<Type> function) const {
    return reinterpret_cast<Type*>(Find(function.name));
  }

 private:
  explicit SharedLibrary(void* handle) : handle_(handle) {}

  void* Find(const char* name) const;

  void* handle_;
};

}  // namespace opmeter
