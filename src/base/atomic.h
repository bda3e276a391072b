#pragma once

#include <type_traits>

// Atomic access to plain words, which a mapped file and a C struct are made of. The standard
// library on Apple's systems lacks std::atomic_ref.
namespace opmeter::atomic {

template <typename T>
using Value = std::type_identity_t<T>;

template <typename T>
T Load(const T& word) {
  return __atomic_load_n(&word, __ATOMIC_RELAXED);
}

template <typename T>
T Acquire(const T& word) {
  return __atomic_load_n(&word, __ATOMIC_ACQUIRE);
}

template <typename T>
void Store(T& word, Value<T> value) {
  __atomic_store_n(&word, value, __ATOMIC_RELAXED);
}

template <typename T>
void Release(T& word, Value<T> value) {
  __atomic_store_n(&word, value, __ATOMIC_RELEASE);
}

// These two give the old value.
template <typename T>
T Add(T& word, Value<T> value) {
  return __atomic_fetch_add(&word, value, __ATOMIC_SEQ_CST);
}

template <typename T>
T Swap(T& word, Value<T> value) {
  return __atomic_exchange_n(&word, value, __ATOMIC_SEQ_CST);
}

// False if the word was not as expected.
template <typename T>
bool Replace(T& word, Value<T> expected, Value<T> value) {
  return __atomic_compare_exchange_n(&word, &expected, value, false, __ATOMIC_SEQ_CST,
                                     __ATOMIC_SEQ_CST);
}

template <typename T>
void RaiseTo(T& word, Value<T> value) {
  for (T old = Load(word); old < value && !Replace(word, old, value);) old = Load(word);
}

}  // namespace opmeter::atomic
