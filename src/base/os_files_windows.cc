#define NOMINMAX 1
#include <windows.h>

#include <array>
#include <cinttypes>

#include "base/allocate.h"
#include "base/hash.h"
#include "base/os.h"
#include "base/os_files.h"
#include "base/os_path.h"
#include "base/os_process.h"

namespace opmeter::os {
namespace {

// As on POSIX, a file that opmeter has open can still be read, written, renamed and removed.
constexpr DWORD kShareAll = FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE;

// A lock on Windows stops others from reading the bytes that it covers. So the lock that marks a
// live recording is on one byte far past the end of any file.
OVERLAPPED LockedByte() {
  OVERLAPPED place{};
  place.OffsetHigh = 1U << 30;
  return place;
}

// The text from one of the system's calls that fill a buffer, or else say how large it must be.
TextBuffer ReadText(auto fill) {
  for (DWORD size = MAX_PATH; size <= 65536;) {
    const Allocated<wchar_t> text(static_cast<wchar_t*>(std::calloc(size, sizeof(wchar_t))));
    const DWORD needed = text == nullptr ? 0 : fill(text.get(), size);
    if (needed < size) return FromNative(needed == 0 ? nullptr : text.get());
    size = 2 * needed;
  }
  return {};
}

constexpr std::string_view kLongPrefix = R"(\\?\)";
constexpr std::string_view kLongSharePrefix = R"(\\?\UNC\)";

TextBuffer WithoutLongPrefix(std::string_view path) {
  if (path.starts_with(kLongSharePrefix))
    return std::move(TextBuffer(R"(\\)").Append(After(path, kLongSharePrefix.size())));
  const bool has_drive = path.starts_with(kLongPrefix) && After(path, 5).starts_with(':');
  return TextBuffer(has_drive ? After(path, kLongPrefix.size()) : path);
}

TextBuffer FullPath(const char* path) {
  const NativePath given(WithoutLongPrefix(path).c_str());
  return ReadText([&](wchar_t* text, DWORD size) {
    return GetFullPathNameW(given.c_str(), size, text, nullptr);
  });
}

// Unless the app's manifest lifts the limit, a path near MAX_PATH must be absolute and prefixed.
NativePath OfAnyLength(const char* path) {
  constexpr std::size_t kLongestPlain = MAX_PATH - 13;
  const TextBuffer full = FullPath(path);
  const std::string_view text = full.view();
  if (text.size() <= kLongestPlain || text.starts_with(kLongPrefix))
    return NativePath(full.c_str());
  const bool is_share = text.starts_with(R"(\\)");
  return NativePath(TextBuffer(is_share ? kLongSharePrefix : kLongPrefix)
                        .Append(After(text, is_share ? 2 : 0))
                        .c_str());
}

// Freeing memory may change GetLastError, so the error is read before the path is freed.
Result<int> Open(const char* path, DWORD access, DWORD disposition, DWORD flags = 0,
                 SECURITY_ATTRIBUTES* security = nullptr) {
  const NativePath native = OfAnyLength(path);
  const int file =
      FileOf(CreateFileW(native.c_str(), access, kShareAll, security, disposition, flags, nullptr));
  if (file == kNoFile) return LastError(path);
  return file;
}

// Gives the process's user every right to a new file or folder, and nobody else any.
class OwnerOnly {
 public:
  OwnerOnly() {
    HANDLE token = nullptr;
    DWORD size = 0;
    auto* const list = reinterpret_cast<ACL*>(list_.data());
    const auto* const user = reinterpret_cast<const TOKEN_USER*>(user_.data());
    ok_ = OpenProcessToken(GetCurrentProcess(), TOKEN_QUERY, &token) &&
          GetTokenInformation(token, TokenUser, user_.data(), sizeof user_, &size) &&
          InitializeAcl(list, sizeof list_, ACL_REVISION) &&
          AddAccessAllowedAceEx(list, ACL_REVISION, OBJECT_INHERIT_ACE | CONTAINER_INHERIT_ACE,
                                FILE_ALL_ACCESS, user->User.Sid) &&
          InitializeSecurityDescriptor(&descriptor_, SECURITY_DESCRIPTOR_REVISION) &&
          SetSecurityDescriptorOwner(&descriptor_, user->User.Sid, FALSE) &&
          SetSecurityDescriptorDacl(&descriptor_, TRUE, list, FALSE) &&
          SetSecurityDescriptorControl(&descriptor_, SE_DACL_PROTECTED, SE_DACL_PROTECTED);
    if (token != nullptr) CloseHandle(token);
  }
  OwnerOnly(const OwnerOnly&) = delete;
  OwnerOnly& operator=(const OwnerOnly&) = delete;

  bool ok() const { return ok_; }
  SECURITY_ATTRIBUTES* get() { return &attributes_; }

 private:
  std::array<std::uint64_t, 16> user_{};
  std::array<std::uint64_t, 16> list_{};
  SECURITY_DESCRIPTOR descriptor_{};
  SECURITY_ATTRIBUTES attributes_{sizeof attributes_, &descriptor_, FALSE};
  bool ok_ = false;
};

Status MakeNewPrivateFolder(const char* path) {
  const NativePath native = OfAnyLength(path);
  OwnerOnly security;
  return security.ok() && CreateDirectoryW(native.c_str(), security.get()) ? Status()
                                                                           : LastError(path);
}

// No other thread or process comes up with the same name.
TextBuffer UniqueName(std::string_view start) {
  const std::array<std::int64_t, 3> moment = {UnixNanos(), ProcessId(), ThreadId()};
  return std::move(TextBuffer(start).Print(
      "%016" PRIx64, Hash({reinterpret_cast<const char*>(moment.data()), sizeof moment})));
}

bool Seek(int file, std::size_t offset) {
  return SetFilePointerEx(HandleOf(file), {.QuadPart = static_cast<LONGLONG>(offset)}, nullptr,
                          FILE_BEGIN);
}

// Writing reserves the blocks even in a compressed or sparse file, which SetEndOfFile does not.
Status WriteZeros(int file, std::size_t offset, std::size_t size) {
  // Not const, so that it takes no room in the library's file.
  static std::array<char, 65536> zeros;
  if (!Seek(file, offset)) return LastError("cannot write it");
  for (std::size_t done = 0; done < size; done += zeros.size())
    OPMETER_TRY(Write(file, FirstOf({zeros.data(), zeros.size()}, size - done)));
  return {};
}

// A section cannot grow, so each view has its own. The offset is a multiple of 64 KB.
Result<std::span<std::byte>> MapAt(int file, std::uint64_t offset, std::size_t size,
                                   bool to_write = true) {
  const std::uint64_t end = offset + size;
  // kNoFile is INVALID_HANDLE_VALUE, which asks for memory with no file.
  const HANDLE section =
      CreateFileMappingW(HandleOf(file), nullptr, to_write ? PAGE_READWRITE : PAGE_READONLY,
                         static_cast<DWORD>(end >> 32), static_cast<DWORD>(end), nullptr);
  if (section == nullptr) return LastError("cannot map it");
  void* const memory =
      MapViewOfFile(section, to_write ? FILE_MAP_WRITE : FILE_MAP_READ,
                    static_cast<DWORD>(offset >> 32), static_cast<DWORD>(offset), size);
  Status mapped = memory == nullptr ? LastError("cannot map it") : Status();
  CloseHandle(section);
  if (!mapped.ok()) return mapped;
  return std::span(static_cast<std::byte*>(memory), size);
}

Status Move(const char* from, const char* to) {
  const NativePath source = OfAnyLength(from);
  const NativePath target = OfAnyLength(to);
  return MoveFileExW(source.c_str(), target.c_str(), MOVEFILE_REPLACE_EXISTING) ? Status()
                                                                                : LastError(to);
}

}  // namespace

bool IsFolder(const char* path) {
  const DWORD attributes = GetFileAttributesW(OfAnyLength(path).c_str());
  return attributes != INVALID_FILE_ATTRIBUTES && (attributes & FILE_ATTRIBUTE_DIRECTORY) != 0;
}

bool Exists(const char* path) {
  return GetFileAttributesW(OfAnyLength(path).c_str()) != INVALID_FILE_ATTRIBUTES;
}

bool IsLocked(const char* path) {
  const Result<int> file = Open(path, GENERIC_READ, OPEN_EXISTING);
  if (!file.ok()) return false;
  OVERLAPPED place = LockedByte();
  const bool taken = LockFileEx(HandleOf(*file), LOCKFILE_FAIL_IMMEDIATELY, 0, 1, 0, &place);
  const bool locked = !taken && GetLastError() == ERROR_LOCK_VIOLATION;
  if (taken) UnlockFileEx(HandleOf(*file), 0, 1, 0, &place);
  Close(*file);
  return locked;
}

Status CheckWritable(const char* folder) {
  OPMETER_ASSIGN(const int file,
                 Open(folder, FILE_ADD_FILE, OPEN_EXISTING, FILE_FLAG_BACKUP_SEMANTICS));
  Close(file);
  return {};
}

Status Rename(const char* from, const char* to) {
  Status moved = Move(from, to);
  if (moved.ok() || !Exists(from) || IsFolder(to)) return moved;
  // A file that is open or mapped, as a stopped recording is, cannot be replaced but can be
  // renamed.
  const TextBuffer aside = UniqueName(TextBuffer(FolderOf(to)).Append(".opmeter-").view());
  if (!Move(to, aside.c_str()).ok()) return moved;
  moved = Move(from, to);
  if (moved.ok()) Remove(aside.c_str());
  if (!moved.ok()) static_cast<void>(Move(aside.c_str(), to));
  return moved;
}

// Unlike DeleteFile, this also takes an empty folder, and a file that is mapped.
void Remove(const char* path) {
  const Result<int> file =
      Open(path, DELETE, OPEN_EXISTING,
           FILE_FLAG_DELETE_ON_CLOSE | FILE_FLAG_BACKUP_SEMANTICS | FILE_FLAG_OPEN_REPARSE_POINT);
  if (file.ok()) Close(*file);
}

TextBuffer RealPath(const char* path) {
  const Result<int> file = Open(path, 0, OPEN_EXISTING, FILE_FLAG_BACKUP_SEMANTICS);
  if (!file.ok()) return TextBuffer(path);
  const TextBuffer real = ReadText([&](wchar_t* text, DWORD size) {
    return GetFinalPathNameByHandleW(HandleOf(*file), text, size, 0);
  });
  Close(*file);
  // Some drivers, such as those of RAM disks, cannot name an open file.
  return real.empty() ? FullPath(path) : WithoutLongPrefix(real.view());
}

Result<int> CreateLocked(const char* path, std::size_t size) {
  const NativePath native = OfAnyLength(path);
  const int file = FileOf(CreateFileW(native.c_str(), GENERIC_READ | GENERIC_WRITE, kShareAll,
                                      nullptr, CREATE_NEW, 0, nullptr));
  if (file == kNoFile) return LastError("cannot create it");
  OVERLAPPED place = LockedByte();
  LockFileEx(HandleOf(file), LOCKFILE_EXCLUSIVE_LOCK | LOCKFILE_FAIL_IMMEDIATELY, 0, 1, 0, &place);
  if (Status written = WriteZeros(file, 0, size); !written.ok()) {
    Close(file);
    Remove(path);
    return written;
  }
  Seek(file, 0);
  return file;
}

KeptFile::KeptFile(int file) : file_(file) {}

void KeptFile::Close() {
  // The file's views outlive its handle, and Windows may keep the lock for as long.
  OVERLAPPED place = LockedByte();
  if (file_ != kNoFile) UnlockFileEx(HandleOf(file_), 0, 1, 0, &place);
  os::Close(std::exchange(file_, kNoFile));
}

Result<std::span<std::byte>> KeptFile::ExtendAndMap(const char* /*path*/, std::size_t offset,
                                                    std::size_t size) const {
  Status written = WriteZeros(file_, offset, size);
  Result<std::span<std::byte>> added =
      written.ok() ? MapAt(file_, offset, size) : std::move(written);
  // A reader passes over what is left if this fails.
  if (!added.ok() && Seek(file_, offset)) SetEndOfFile(HandleOf(file_));
  return added;
}

Result<int> CreatePrivate(const char* path) {
  OwnerOnly security;
  if (!security.ok()) return LastError(path);
  return Open(path, GENERIC_WRITE, CREATE_NEW, 0, security.get());
}

void MakePrivateFolder(const char* path) { static_cast<void>(MakeNewPrivateFolder(path)); }

std::size_t FileSizeLimit() { return SIZE_MAX; }

// A folder cannot be locked, so the lock is a file in it that is not shared and goes when closed.
FolderLock::FolderLock(const char* folder) : file_(kNoFile) {
  const NativePath path =
      OfAnyLength(TextBuffer(*folder == '\0' ? "." : folder).Append("/.opmeter-lock").c_str());
  for (const ULONGLONG end = GetTickCount64() + 1000; GetTickCount64() < end; Sleep(1)) {
    file_ = FileOf(CreateFileW(path.c_str(), GENERIC_WRITE, 0, nullptr, OPEN_ALWAYS,
                               FILE_FLAG_DELETE_ON_CLOSE, nullptr));
    // Access is denied while the last holder's file is being deleted.
    if (file_ != kNoFile ||
        (GetLastError() != ERROR_SHARING_VIOLATION && GetLastError() != ERROR_ACCESS_DENIED))
      return;
  }
}

Result<int> OpenToAppend(const char* path) { return Open(path, FILE_APPEND_DATA, OPEN_ALWAYS); }

Status Write(int file, std::string_view bytes) {
  while (!bytes.empty()) {
    const auto size = static_cast<DWORD>(std::min<std::size_t>(bytes.size(), 1U << 30));
    DWORD written = 0;
    if (!WriteFile(HandleOf(file), bytes.data(), size, &written, nullptr))
      return LastError("cannot write it");
    bytes = After(bytes, written);
  }
  return {};
}

void Close(int file) {
  if (file != kNoFile) CloseHandle(HandleOf(file));
}

Result<std::span<std::byte>> Map(int file, std::size_t size) { return MapAt(file, 0, size); }

// A view cannot be replaced in one step, and a thread that wrote between two steps would crash. So
// the view stays, and becomes copy-on-write.
void Detach(std::span<std::byte> memory) {
  DWORD before = 0;
  VirtualProtect(memory.data(), memory.size(), PAGE_WRITECOPY, &before);
  // On pages that are not locked, this takes them out of the working set.
  VirtualUnlock(memory.data(), memory.size());
}

void Unmap(std::span<const std::byte> memory) {
  if (!memory.empty()) UnmapViewOfFile(memory.data());
}

FileBytes::FileBytes(const char* path) {
  const Result<int> file = Open(path, GENERIC_READ, OPEN_EXISTING);
  if (!file.ok()) return;
  if (LARGE_INTEGER size{}; GetFileSizeEx(HandleOf(*file), &size) && size.QuadPart > 0) {
    const Result<std::span<std::byte>> memory = MapAt(*file, 0, size.QuadPart, false);
    if (memory.ok()) bytes_ = {reinterpret_cast<const char*>(memory->data()), memory->size()};
  }
  Close(*file);
}

Result<TextBuffer> MakeTemporaryFolder() {
  TextBuffer parent = TrustedVariable("OPMETER_SCRATCH");
  if (!IsFolder(parent.c_str()))
    parent = ReadText([](wchar_t* text, DWORD size) { return GetTempPathW(size, text); });
  if (parent.empty()) return NotFound("there is no temporary folder; set TEMP");
  if (FolderOf(parent.view()) != parent.view()) parent.Append(kSeparator);
  TextBuffer path = UniqueName(parent.Append("opmeter-").view());
  OPMETER_TRY(MakeNewPrivateFolder(path.c_str()));
  return path;
}

void ForEachIn(const char* folder, void* context, void (*visit)(void* context, const char* path)) {
  WIN32_FIND_DATAW entry;
  const HANDLE entries =
      FindFirstFileW(OfAnyLength(TextBuffer(folder).Append("\\*").c_str()).c_str(), &entry);
  if (entries == INVALID_HANDLE_VALUE) return;
  do {
    if (entry.cFileName[0] != L'.')
      visit(context,
            TextBuffer().Print("%s\\%s", folder, FromNative(entry.cFileName).c_str()).c_str());
  } while (FindNextFileW(entries, &entry));
  FindClose(entries);
}

TextBuffer OwnFolder() {
  HMODULE module = nullptr;
  GetModuleHandleExW(
      GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS | GET_MODULE_HANDLE_EX_FLAG_UNCHANGED_REFCOUNT,
      reinterpret_cast<const wchar_t*>(&OwnFolder), &module);
  const TextBuffer path =
      ReadText([&](wchar_t* text, DWORD size) { return GetModuleFileNameW(module, text, size); });
  return TextBuffer(FolderOf(RealPath(path.c_str()).view()));
}

}  // namespace opmeter::os
