#pragma once

#include <array>
#include <cstdint>

#include "base/allocate.h"
#include "base/atomic.h"

namespace opmeter::hooks {

// A value for each of a runtime's live handles. It takes no lock, so a fork can leave none held.
// Its nodes are used again, and never freed.
template <typename Value>
class ByHandle {
 public:
  Value* Find(const void* handle) {
    for (Node* node = atomic::Acquire(ListOf(handle)); node != nullptr && handle != nullptr;
         node = node->next) {
      if (atomic::Acquire(node->handle) == handle) return &node->value;
    }
    return nullptr;
  }

  // Not from two threads at once for one handle. Null if there is no memory.
  Value* FindOrAdd(const void* handle) {
    if (Value* const value = Find(handle); value != nullptr || handle == nullptr) return value;
    Node*& list = ListOf(handle);
    for (Node* node = atomic::Acquire(list); node != nullptr; node = node->next) {
      if (atomic::Replace(node->handle, nullptr, handle)) return &node->value;
    }
    Node* const node = Allocate<Node>().release();
    if (node == nullptr) return nullptr;
    node->handle = handle;
    do {
      node->next = atomic::Acquire(list);
    } while (!atomic::Replace(list, node->next, node));
    return &node->value;
  }

  // Before the runtime frees the handle.
  void Remove(const void* handle) {
    for (Node* node = atomic::Acquire(ListOf(handle)); node != nullptr && handle != nullptr;
         node = node->next) {
      if (atomic::Acquire(node->handle) != handle) continue;
      node->value = {};
      atomic::Release(node->handle, nullptr);
    }
  }

 private:
  struct Node {
    const void* handle = nullptr;
    Node* next = nullptr;
    Value value{};
  };

  Node*& ListOf(const void* handle) {
    return lists_[reinterpret_cast<std::uintptr_t>(handle) % lists_.size()];
  }

  std::array<Node*, 61> lists_{};
};

}  // namespace opmeter::hooks
