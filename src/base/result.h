#pragma once

#include <optional>
#include <string_view>
#include <type_traits>
#include <utility>

#include "base/panic.h"
#include "base/status.h"

namespace opmeter {

// A value, or the error that says why there is none. Taking the value of an error is a broken
// invariant.
template <typename T>
class [[nodiscard]] Result {
 public:
  // Both are implicit, so that a function returns its value or its error as it is.
  template <typename U = T>
    requires(std::is_convertible_v<U, T> && !std::is_same_v<std::remove_cvref_t<U>, Result>)
  Result(U&& value) : value_(std::in_place, std::forward<U>(value)) {}
  Result(Status error) : status_(std::move(error)) { OPMETER_INVARIANT(!status_.ok()); }

  bool ok() const { return value_.has_value(); }
  const Status& status() const& { return status_; }
  Status status() && { return std::move(status_); }

  T& operator*() & { return ValueOf(*this); }
  const T& operator*() const& { return ValueOf(*this); }
  T&& operator*() && { return std::move(ValueOf(*this)); }
  T* operator->() { return &ValueOf(*this); }
  const T* operator->() const { return &ValueOf(*this); }

  Result WithContext(std::string_view context) && {
    status_ = std::move(status_).WithContext(context);
    return std::move(*this);
  }

 private:
  static auto& ValueOf(auto& self) {
    if (!self.value_.has_value()) Panic(self.status_.message());
    return *self.value_;
  }

  Status status_;
  std::optional<T> value_;
};

}  // namespace opmeter

// Returns an internal error that quotes the condition, unless it holds.
#define OPMETER_CHECK(condition)                                                        \
  do {                                                                                  \
    if (!(condition)) {                                                                 \
      return ::opmeter::Status(::opmeter::Code::kInternal, ::opmeter::Origin::kOpmeter, \
                               "check failed: " #condition);                            \
    }                                                                                   \
  } while (false)

// Returns the Status from the enclosing function if it is an error.
#define OPMETER_TRY(...)                                                            \
  do {                                                                              \
    if (::opmeter::Status opmeter_status_ = (__VA_ARGS__); !opmeter_status_.ok()) { \
      return opmeter_status_;                                                       \
    }                                                                               \
  } while (false)

// `OPMETER_ASSIGN(auto x, F());` takes the Result's value, or returns its error.
#define OPMETER_ASSIGN(target, ...) \
  OPMETER_ASSIGN_VIA_(OPMETER_JOIN_(opmeter_result_, __COUNTER__), target, __VA_ARGS__)

#define OPMETER_ASSIGN_VIA_(result, target, ...)       \
  auto result = (__VA_ARGS__);                         \
  if (!result.ok()) return std::move(result).status(); \
  target = *std::move(result)
#define OPMETER_JOIN_(a, b) OPMETER_JOIN_EXPANDED_(a, b)
#define OPMETER_JOIN_EXPANDED_(a, b) a##b
