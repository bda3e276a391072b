#include <windows.h>

#include <algorithm>
#include <random>

#include "base/os_children.h"
#include "base/os_path.h"

namespace opmeter::os {
namespace {

// By the rules with which the C runtime splits a command line.
std::string Quoted(std::string_view word) {
  std::string quoted = "\"";
  std::size_t backslashes = 0;
  for (const char c : word) {
    if (c == '"') quoted.append(backslashes + 1, '\\');
    backslashes = c == '\\' ? backslashes + 1 : 0;
    quoted += c;
  }
  return quoted.append(backslashes, '\\') + '"';
}

std::wstring Widened(const std::string& text) { return NativePath(text.c_str()).c_str(); }

std::wstring EnvironmentWith(const std::vector<std::string>& settings) {
  std::vector<std::wstring> entries(settings.size());
  std::ranges::transform(settings, entries.begin(), Widened);
  std::wstring block;
  wchar_t* const own = GetEnvironmentStringsW();
  for (const wchar_t* entry = own; *entry != L'\0'; entry += wcslen(entry) + 1) {
    const auto replaces = [&](const std::wstring& setting) {
      return _wcsnicmp(entry, setting.c_str(), setting.find(L'=') + 1) == 0;
    };
    if (std::ranges::none_of(entries, replaces)) block.append(entry).push_back(L'\0');
  }
  FreeEnvironmentStringsW(own);
  for (const std::wstring& entry : entries) block.append(entry).push_back(L'\0');
  return block;
}

// Windows itself would look in the working folder first.
Result<std::wstring> FindProgram(const std::string& name) {
  if (std::filesystem::path(name).has_parent_path()) return Widened(name);
  std::wstring found(MAX_PATH, L'\0');
  const wchar_t* const folders = _wgetenv(L"PATH");
  found.resize(folders == nullptr ? 0
                                  : SearchPathW(folders, Widened(name).c_str(), L".exe", MAX_PATH,
                                                found.data(), nullptr));
  if (found.empty()) return NotFound(name + " is not on the PATH");
  return found;
}

Descriptor Inheritable(int stream) {
  SECURITY_ATTRIBUTES inherits{.nLength = sizeof inherits, .bInheritHandle = TRUE};
  HANDLE copy = INVALID_HANDLE_VALUE;
  if (stream == kNoFile) {
    copy = CreateFileW(L"NUL", GENERIC_READ | GENERIC_WRITE, FILE_SHARE_READ | FILE_SHARE_WRITE,
                       &inherits, OPEN_EXISTING, 0, nullptr);
  } else {
    DuplicateHandle(GetCurrentProcess(), HandleOf(stream), GetCurrentProcess(), &copy, 0, TRUE,
                    DUPLICATE_SAME_ACCESS);
  }
  return Descriptor(FileOf(copy));
}

// An anonymous pipe cannot be waited on, so this is a named pipe that takes one local client. Its
// first end does overlapped I/O. Its second blocks, as a child's C runtime expects.
Result<std::array<Descriptor, 2>> MakeNamedPipe() {
  constexpr DWORD kBuffer = 65536;
  std::random_device random;
  const std::wstring name =
      L"\\\\.\\pipe\\opmeter-" + std::to_wstring(random()) + L"-" + std::to_wstring(random());
  Descriptor first(FileOf(CreateNamedPipeW(
      name.c_str(), PIPE_ACCESS_DUPLEX | FILE_FLAG_OVERLAPPED | FILE_FLAG_FIRST_PIPE_INSTANCE,
      PIPE_REJECT_REMOTE_CLIENTS, 1, kBuffer, kBuffer, 0, nullptr)));
  if (first.get() == kNoFile) return LastError("cannot make a pipe");
  Descriptor second(FileOf(CreateFileW(name.c_str(), GENERIC_READ | GENERIC_WRITE, 0, nullptr,
                                       OPEN_EXISTING, 0, nullptr)));
  if (second.get() == kNoFile) return LastError("cannot make a pipe");
  return std::array{std::move(first), std::move(second)};
}

// One read or write, which must have ended before this object does.
class Transfer {
 public:
  Transfer() : event_(FileOf(CreateEventW(nullptr, TRUE, FALSE, nullptr))) {
    state_.hEvent = HandleOf(event_.get());
  }

  OVERLAPPED* state() { return &state_; }
  // `was_done` is what ReadFile or WriteFile has just returned.
  static bool IsPending(BOOL was_done) { return !was_done && GetLastError() == ERROR_IO_PENDING; }
  std::size_t Await(int stream) {
    DWORD moved = 0;
    return GetOverlappedResult(HandleOf(stream), &state_, &moved, TRUE) ? moved : 0;
  }

 private:
  Descriptor event_;
  OVERLAPPED state_{};
};

std::size_t Move(int stream, auto call, auto bytes) {
  Transfer transfer;
  DWORD moved = 0;
  const DWORD size = std::min<std::size_t>(bytes.size(), 1 << 30);
  const BOOL was_done = call(HandleOf(stream), bytes.data(), size, &moved, transfer.state());
  return Transfer::IsPending(was_done) ? transfer.Await(stream) : was_done ? moved : 0;
}

unsigned ReadyOf(const std::vector<int>& streams) {
  unsigned ready = 0;
  for (std::size_t i = 0; i < streams.size(); ++i) {
    DWORD waiting = 0;
    if (!PeekNamedPipe(HandleOf(streams[i]), nullptr, 0, nullptr, &waiting, nullptr) || waiting > 0)
      ready |= 1U << i;
  }
  return ready;
}

}  // namespace

Result<int> Spawn(std::vector<std::string> command, Launch launch) {
  OPMETER_ASSIGN(const std::wstring program, FindProgram(command[0]));
  std::wstring line;
  for (const std::string& word : command) line += Widened(Quoted(word)) + L' ';
  // Only these copies can be inherited, and only one thread starts children.
  const std::array streams = {Inheritable(launch.input), Inheritable(launch.output),
                              Inheritable(launch.errors)};
  STARTUPINFOW start{.cb = sizeof start,
                     .dwFlags = STARTF_USESTDHANDLES,
                     .hStdInput = HandleOf(streams[0].get()),
                     .hStdOutput = HandleOf(streams[1].get()),
                     .hStdError = HandleOf(streams[2].get())};
  PROCESS_INFORMATION child{};
  const DWORD flags = CREATE_UNICODE_ENVIRONMENT | (launch.shares_terminal ? 0 : DETACHED_PROCESS);
  if (!CreateProcessW(program.c_str(), line.data(), nullptr, nullptr, TRUE, flags,
                      EnvironmentWith(launch.settings).data(), nullptr, &start, &child))
    return LastError("cannot start " + command[0]);
  CloseHandle(child.hThread);
  return FileOf(child.hProcess);
}

int EndChild(int child, Nanos patience) {
  const Descriptor owner(child);
  WaitForSingleObject(HandleOf(child), patience / std::chrono::milliseconds(1));
  TerminateProcess(HandleOf(child), EXIT_FAILURE);
  WaitForSingleObject(HandleOf(child), INFINITE);
  DWORD code = 0;
  GetExitCodeProcess(HandleOf(child), &code);
  return static_cast<int>(code);
}

Result<std::array<Descriptor, 2>> MakePipe() { return MakeNamedPipe(); }
Result<std::array<Descriptor, 2>> MakeSocketPair() { return MakeNamedPipe(); }

std::size_t ReadSome(int stream, std::span<char> into) { return Move(stream, ReadFile, into); }

std::size_t WriteSome(int stream, std::span<const char> bytes) {
  return Move(stream, WriteFile, bytes);
}

bool WaitToWrite(int /*stream*/, std::chrono::milliseconds /*most*/) { return true; }

// A read of no bytes ends when there are bytes, and takes none. On an end that blocks, it does not
// heed the limit of time.
unsigned WaitToRead(const std::vector<int>& streams, std::chrono::milliseconds most) {
  if (const unsigned ready = ReadyOf(streams); ready != 0 || most.count() == 0) return ready;
  std::vector<Transfer> reads(streams.size());
  std::vector<HANDLE> events;
  char nothing = 0;
  for (std::size_t i = 0; i < streams.size(); ++i) {
    if (!Transfer::IsPending(
            ReadFile(HandleOf(streams[i]), &nothing, 0, nullptr, reads[i].state())))
      break;
    events.push_back(reads[i].state()->hEvent);
  }
  if (events.size() == streams.size())
    WaitForMultipleObjects(events.size(), events.data(), FALSE, most.count());
  for (std::size_t i = 0; i < events.size(); ++i) {
    CancelIoEx(HandleOf(streams[i]), reads[i].state());
    reads[i].Await(streams[i]);
  }
  return ReadyOf(streams);
}

std::filesystem::path OwnProgram() {
  std::wstring path(32768, L'\0');
  path.resize(GetModuleFileNameW(nullptr, path.data(), path.size()));
  return path;
}

}  // namespace opmeter::os
