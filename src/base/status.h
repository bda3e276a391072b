#pragma once

#include <cstdint>
#include <source_location>
#include <string_view>
#include <utility>

namespace opmeter {

enum class Code : std::uint8_t {
  kOk,
  kBadInput,     // The caller's file or argument is wrong.
  kNotFound,     // Something that the caller must supply is missing.
  kTooLarge,     // Past a stated limit, or past the machine's memory.
  kUnsupported,  // Valid, but this build or runtime cannot do it.
  kFailed,       // A call was refused for a reason that is not the caller's.
  kCrashed,
  kTimedOut,
  kInternal,  // A fault in opmeter.
};

// Who reported the error.
enum class Origin : std::uint8_t { kOpmeter, kSystem, kRuntime };

// Success, or an error that owns its message. Success is one null word and costs nothing. An error
// allocates with malloc; where that fails it becomes a fixed out-of-memory error.
class [[nodiscard]] Status {
 public:
  Status() = default;
  Status(Code code, Origin origin, std::string_view message,
         std::source_location where = std::source_location::current());

  Status(Status&& other) noexcept : error_(std::exchange(other.error_, nullptr)) {}
  Status& operator=(Status&& other) noexcept {
    std::swap(error_, other.error_);
    return *this;
  }
  Status(const Status&) = delete;
  Status& operator=(const Status&) = delete;
  ~Status() {
    if (error_ != nullptr) Release();
  }

  bool ok() const { return error_ == nullptr; }
  Code code() const;
  Origin origin() const;
  // Outermost context first, as in "model.onnx: node 3: no type". Empty on success. The text ends
  // in a NUL and lives as long as this status.
  std::string_view message() const;
  // Where the error was first made.
  std::source_location where() const;

  // Puts "context: " before the message. Success stays success.
  Status WithContext(std::string_view context) &&;

 private:
  struct Error;
  static const Error kOutOfMemory;
  void Release();

  const Error* error_ = nullptr;
};

inline Status BadInput(std::string_view message,
                       std::source_location where = std::source_location::current()) {
  return {Code::kBadInput, Origin::kOpmeter, message, where};
}

inline Status NotFound(std::string_view message,
                       std::source_location where = std::source_location::current()) {
  return {Code::kNotFound, Origin::kOpmeter, message, where};
}

inline Status TooLarge(std::string_view message,
                       std::source_location where = std::source_location::current()) {
  return {Code::kTooLarge, Origin::kOpmeter, message, where};
}

inline Status Unsupported(std::string_view message,
                          std::source_location where = std::source_location::current()) {
  return {Code::kUnsupported, Origin::kOpmeter, message, where};
}

// "context: <the system's text for the errno value>".
Status SystemError(int number, std::string_view context,
                   std::source_location where = std::source_location::current());

}  // namespace opmeter
