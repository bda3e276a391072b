#define NOMINMAX 1
#include <windows.h>

#include <array>
#include <bit>
#include <cstring>

#include "base/os.h"
#include "base/os_files.h"
#include "base/os_path.h"

namespace opmeter::os {
namespace {

constexpr std::int64_t kNanosPerFileTick = 100;

std::int64_t TicksOf(FILETIME time) { return std::bit_cast<std::int64_t>(time); }

}  // namespace

std::int64_t MonotonicNanos() {
  constexpr std::int64_t kSecond = 1'000'000'000;
  constexpr std::int64_t kUsualRate = kSecond / kNanosPerFileTick;
  LARGE_INTEGER count;
  LARGE_INTEGER rate;
  QueryPerformanceCounter(&count);
  QueryPerformanceFrequency(&rate);
  if (rate.QuadPart == kUsualRate) return count.QuadPart * kNanosPerFileTick;
  return count.QuadPart / rate.QuadPart * kSecond +
         count.QuadPart % rate.QuadPart * kSecond / rate.QuadPart;
}

std::int64_t UnixNanos() {
  constexpr std::int64_t kTicksFrom1601To1970 = 116'444'736'000'000'000;
  FILETIME now;
  GetSystemTimePreciseAsFileTime(&now);
  return (TicksOf(now) - kTicksFrom1601To1970) * kNanosPerFileTick;
}

std::int64_t ProcessCpuNanos() {
  FILETIME unused;
  FILETIME kernel{};
  FILETIME user{};
  GetProcessTimes(GetCurrentProcess(), &unused, &unused, &kernel, &user);
  return (TicksOf(kernel) + TicksOf(user)) * kNanosPerFileTick;
}

const char* ErrorText(int number) { return std::strerror(number); }

void LogError(const char* line) {
  const TextBuffer text = std::move(TextBuffer(line).Append("\n"));
  const NativePath wide(text.c_str());
  // An app with a window has no stderr, and its debugger shows this instead.
  OutputDebugStringW(wide.c_str());
  // A console would read UTF-8 bytes in its own code page. A file or a pipe refuses this call.
  const HANDLE stream = GetStdHandle(STD_ERROR_HANDLE);
  if (DWORD written = 0;
      !WriteConsoleW(stream, wide.c_str(), lstrlenW(wide.c_str()), &written, nullptr))
    static_cast<void>(Write(FileOf(stream), text.view()));
}

std::size_t ReadStack(std::span<std::uintptr_t> addresses) {
  return CaptureStackBackTrace(0, static_cast<DWORD>(addresses.size()),
                               reinterpret_cast<void**>(addresses.data()), nullptr);
}

CodeLocation Locate(std::uintptr_t address) {
  static constinit thread_local std::array<char, 128> name{};
  HMODULE module = nullptr;
  std::array<wchar_t, 1024> wide{};
  if (!GetModuleHandleExW(
          GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS | GET_MODULE_HANDLE_EX_FLAG_UNCHANGED_REFCOUNT,
          reinterpret_cast<const wchar_t*>(address), &module) ||
      GetModuleFileNameW(module, wide.data(), wide.size()) == 0)
    return {"?", address};
  const TextBuffer path = FromNative(wide.data());
  const std::string_view file = After(path.view(), FolderOf(path.view()).size());
  *std::ranges::copy(FirstOf(file, name.size() - 1), name.begin()).out = '\0';
  return {name.data(), address - reinterpret_cast<std::uintptr_t>(module)};
}

}  // namespace opmeter::os
