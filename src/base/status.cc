#include "base/status.h"

#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <initializer_list>
#include <new>

#include "base/os.h"

namespace opmeter {

// One allocation holds the record and, after it, the text.
struct Status::Error {
  Code code;
  Origin origin;
  std::source_location where;
  std::string_view message;

  static const Error* Make(Code code, Origin origin, std::source_location where,
                           std::initializer_list<std::string_view> parts) {
    std::size_t size = 0;
    for (const std::string_view part : parts) size += part.size();
    void* memory = std::malloc(sizeof(Error) + size + 1);
    if (memory == nullptr) return &kOutOfMemory;
    char* const text = static_cast<char*>(memory) + sizeof(Error);
    char* end = text;
    for (const std::string_view part : parts) {
      if (!part.empty()) std::memcpy(end, part.data(), part.size());
      end += part.size();
    }
    *end = '\0';
    return new (memory) Error{code, origin, where, {text, size}};
  }
};

constinit const Status::Error Status::kOutOfMemory = {
    Code::kTooLarge, Origin::kSystem, {}, "out of memory"};

Status::Status(Code code, Origin origin, std::string_view message, std::source_location where)
    : error_(code == Code::kOk ? nullptr : Error::Make(code, origin, where, {message})) {}

void Status::Release() {
  if (error_ != &kOutOfMemory) std::free(const_cast<Error*>(error_));
  error_ = nullptr;
}

Code Status::code() const { return ok() ? Code::kOk : error_->code; }
Origin Status::origin() const { return ok() ? Origin::kOpmeter : error_->origin; }
std::string_view Status::message() const { return ok() ? "" : error_->message; }
std::source_location Status::where() const { return ok() ? std::source_location() : error_->where; }

Status Status::WithContext(std::string_view context) && {
  if (!ok()) {
    const Error* longer = Error::Make(code(), origin(), where(), {context, ": ", message()});
    // Short of memory, the error without its context says more than "out of memory".
    if (longer != &kOutOfMemory) {
      Release();
      error_ = longer;
    }
  }
  return std::move(*this);
}

Status SystemError(int number, std::string_view context, std::source_location where) {
  Code code = Code::kFailed;
  if (number == ENOENT) code = Code::kNotFound;
  if (number == ENOMEM) code = Code::kTooLarge;
  return Status(code, Origin::kSystem, os::ErrorText(number), where).WithContext(context);
}

}  // namespace opmeter
