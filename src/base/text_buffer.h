#pragma once

#include <algorithm>
#include <cstddef>
#include <string_view>
#include <utility>

namespace opmeter {

// string_view::substr can throw, which would need the C++ runtime.
inline std::string_view FirstOf(std::string_view text, std::size_t size) {
  text.remove_suffix(text.size() - std::min(size, text.size()));
  return text;
}
inline std::string_view After(std::string_view text, std::size_t size) {
  text.remove_prefix(std::min(size, text.size()));
  return text;
}
inline std::string_view OrEmpty(const char* text) { return text == nullptr ? "" : text; }

// A growing text that ends in a NUL. If memory runs out it becomes empty, and stays so.
class TextBuffer {
 public:
  TextBuffer() = default;
  explicit TextBuffer(std::string_view text) { Append(text); }
  TextBuffer(TextBuffer&& other) noexcept { *this = std::move(other); }
  TextBuffer& operator=(TextBuffer&& other) noexcept;
  ~TextBuffer();

  TextBuffer& Append(std::string_view text);
  [[gnu::format(printf, 2, 3)]] TextBuffer& Print(const char* format, ...);

  std::string_view view() const { return {c_str(), size_}; }
  const char* c_str() const { return size_ == 0 ? "" : bytes_; }
  bool empty() const { return size_ == 0; }

 private:
  bool Reserve(std::size_t more);

  char* bytes_ = nullptr;
  std::size_t size_ = 0;
  std::size_t capacity_ = 0;
  bool failed_ = false;
};

}  // namespace opmeter
