#pragma once

#include <cstdlib>
#include <source_location>
#include <string_view>

#include "base/status.h"
#include "base/text_buffer.h"

// opmeter's paths are UTF-8 everywhere. Windows takes UTF-16, and its calls for narrow text read
// that text in the app's code page, which a library cannot choose.
namespace opmeter::os {

#if defined(_WIN32)

using NativeChar = wchar_t;

// UTF-8 text as the system takes it. Null stays null, and the text is empty if memory runs out.
class NativePath {
 public:
  explicit NativePath(const char* path);
  NativePath(const NativePath&) = delete;
  NativePath& operator=(const NativePath&) = delete;
  ~NativePath() { std::free(owned_); }

  const NativeChar* c_str() const { return owned_ != nullptr ? owned_ : otherwise_; }

 private:
  NativeChar* owned_ = nullptr;
  const NativeChar* otherwise_;
};

// Empty for null.
TextBuffer FromNative(const NativeChar* text);

// The same path with / between its parts, so that a reader on any system can take it apart.
TextBuffer WithSlashes(TextBuffer path);

// For code that puts a path through the app's code page, and fails on characters outside it. An
// existing path that is not ASCII becomes its 8.3 name, if its volume keeps such names.
TextBuffer ForAnyCodePage(const char* path);

// "context: <the system's text for GetLastError()>".
Status LastError(std::string_view context,
                 std::source_location where = std::source_location::current());

#else

using NativeChar = char;

// The caller's own text, which must outlive this object.
class NativePath {
 public:
  explicit NativePath(const char* path) : path_(path) {}
  NativePath(const NativePath&) = delete;
  NativePath& operator=(const NativePath&) = delete;

  const NativeChar* c_str() const { return path_; }

 private:
  const char* path_;
};

inline TextBuffer FromNative(const NativeChar* text) { return TextBuffer(OrEmpty(text)); }
inline TextBuffer WithSlashes(TextBuffer path) { return path; }
inline TextBuffer ForAnyCodePage(const char* path) { return TextBuffer(path); }

#endif

}  // namespace opmeter::os
