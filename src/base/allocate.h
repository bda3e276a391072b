#pragma once

#include <cstdlib>
#include <memory>
#include <new>
#include <utility>

// Objects on malloc's heap, since operator new is in the C++ runtime.
namespace opmeter {

struct Free {
  template <typename T>
  void operator()(T* object) const {
    object->~T();
    std::free(object);
  }
};

template <typename T>
using Allocated = std::unique_ptr<T, Free>;

// Null if there is no memory.
template <typename T, typename... Arguments>
Allocated<T> Allocate(Arguments&&... arguments) {
  void* memory = std::malloc(sizeof(T));
  if (memory == nullptr) return nullptr;
  return Allocated<T>(new (memory) T(std::forward<Arguments>(arguments)...));
}

}  // namespace opmeter
