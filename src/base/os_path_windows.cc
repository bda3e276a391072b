#define NOMINMAX 1
#include <windows.h>

#include <algorithm>
#include <array>

#include "base/allocate.h"
#include "base/os_path.h"

namespace opmeter::os {

NativePath::NativePath(const char* path) : otherwise_(path == nullptr ? nullptr : L"") {
  const int size = path == nullptr ? 0 : MultiByteToWideChar(CP_UTF8, 0, path, -1, nullptr, 0);
  if (size > 0) owned_ = static_cast<wchar_t*>(std::calloc(size, sizeof(wchar_t)));
  if (owned_ != nullptr) MultiByteToWideChar(CP_UTF8, 0, path, -1, owned_, size);
}

TextBuffer FromNative(const NativeChar* text) {
  const auto convert = [&](char* into, int size) {
    return WideCharToMultiByte(CP_UTF8, 0, text, -1, into, size, nullptr, nullptr);
  };
  const int size = text == nullptr ? 0 : convert(nullptr, 0);
  const Allocated<char> bytes(static_cast<char*>(std::calloc(size + 1, 1)));
  if (bytes != nullptr && size > 0) convert(bytes.get(), size);
  return TextBuffer(OrEmpty(bytes.get()));
}

TextBuffer WithSlashes(TextBuffer path) {
  TextBuffer result;
  for (const char& byte : path.view()) result.Append({byte == '\\' ? "/" : &byte, 1});
  return result;
}

TextBuffer ForAnyCodePage(const char* path) {
  if (std::ranges::all_of(OrEmpty(path), [](unsigned char byte) { return byte < 0x80; }))
    return TextBuffer(path);
  std::array<wchar_t, MAX_PATH> wide{};
  const DWORD size = GetShortPathNameW(NativePath(path).c_str(), wide.data(), wide.size());
  return size == 0 || size >= wide.size() ? TextBuffer(path) : FromNative(wide.data());
}

Status LastError(std::string_view context, std::source_location where) {
  const DWORD number = GetLastError();
  Code code = Code::kFailed;
  if (number == ERROR_FILE_NOT_FOUND || number == ERROR_PATH_NOT_FOUND ||
      number == ERROR_MOD_NOT_FOUND)
    code = Code::kNotFound;
  if (number == ERROR_NOT_ENOUGH_MEMORY || number == ERROR_OUTOFMEMORY ||
      number == ERROR_COMMITMENT_LIMIT)
    code = Code::kTooLarge;
  std::array<wchar_t, 512> wide{};
  FormatMessageW(FORMAT_MESSAGE_FROM_SYSTEM | FORMAT_MESSAGE_IGNORE_INSERTS, nullptr, number, 0,
                 wide.data(), wide.size(), nullptr);
  const TextBuffer sentence = FromNative(wide.data());
  TextBuffer text(FirstOf(sentence.view(), sentence.view().find_last_not_of(". \r\n") + 1));
  // The sentence is in the user's language, so the number is what can be searched for.
  text.Print("%s(Windows error %lu)", text.empty() ? "" : " ", number);
  return Status(code, Origin::kSystem, text.view(), where).WithContext(context);
}

}  // namespace opmeter::os
