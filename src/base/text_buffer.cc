#include "base/text_buffer.h"

#include <cstdarg>
#include <cstdio>
#include <cstdlib>

namespace opmeter {

TextBuffer& TextBuffer::operator=(TextBuffer&& other) noexcept {
  std::swap(bytes_, other.bytes_);
  std::swap(size_, other.size_);
  std::swap(capacity_, other.capacity_);
  std::swap(failed_, other.failed_);
  return *this;
}

TextBuffer::~TextBuffer() { std::free(bytes_); }

bool TextBuffer::Reserve(std::size_t more) {
  if (!failed_ && size_ + more >= capacity_) {
    capacity_ = 2 * (size_ + more) + 32;
    void* larger = std::realloc(bytes_, capacity_);
    failed_ = larger == nullptr;
    if (failed_) size_ = 0;
    if (!failed_) bytes_ = static_cast<char*>(larger);
  }
  return !failed_;
}

TextBuffer& TextBuffer::Append(std::string_view text) {
  if (!Reserve(text.size())) return *this;
  *std::copy(text.begin(), text.end(), bytes_ + size_) = '\0';
  size_ += text.size();
  return *this;
}

TextBuffer& TextBuffer::Print(const char* format, ...) {
  std::va_list arguments;
  va_start(arguments, format);
  const int size = std::vsnprintf(nullptr, 0, format, arguments);
  va_end(arguments);
  if (size <= 0 || !Reserve(size)) return *this;
  va_start(arguments, format);
  size_ += std::vsnprintf(bytes_ + size_, size + 1, format, arguments);
  va_end(arguments);
  return *this;
}

}  // namespace opmeter
