#include "app/recorder/files.h"

#include <algorithm>
#include <array>

#include "app/recorder/process.h"
#include "base/os_files.h"

namespace opmeter::recorder {
namespace {

constexpr std::string_view kExtension = ".opr";

// Hidden, so that a reader of the folder passes over it.
TextBuffer DraftBeside(std::string_view path) {
  TextBuffer draft(os::FolderOf(path));
  return std::move(draft.Print(".opmeter-%s-%u.draft", ProcessIdentity().c_str(), os::ThreadId()));
}

TextBuffer InFolder(std::string_view folder, std::string_view name) {
  TextBuffer path(folder);
  return std::move(path.Append(os::FolderOf(folder) == folder ? "" : os::kSeparator).Append(name));
}

TextBuffer WithInfix(std::string_view path, std::string_view infix) {
  TextBuffer result(FirstOf(path, path.size() - kExtension.size()));
  return std::move(result.Append(".").Append(infix).Append(kExtension));
}

Result<TextBuffer> MakeRoom(const FileRequest& request, std::uint16_t generation) {
  const TextBuffer own = std::move(ProcessIdentity().Print("-%d", generation));
  if (os::IsFolder(request.target))
    return std::move(InFolder(request.target, own.view()).Append(kExtension));
  if (!std::string_view(request.target).ends_with(kExtension))
    return NotFound("the folder does not exist");
  if (request.is_child || os::IsLocked(request.target))
    return WithInfix(request.target, own.view());
  // The previous recording is kept, since it may explain a crash that led to this restart.
  if (os::Exists(request.target))
    OPMETER_TRY(os::Rename(request.target, WithInfix(request.target, "previous").c_str()));
  return TextBuffer(request.target);
}

Result<Recording*> Fill(int file, const char* draft, const FileRequest& request, Ticker ticker,
                        std::uint16_t generation) {
  OPMETER_ASSIGN(const std::span<std::byte> image, os::Map(file, request.sizes.first()));
  const auto finish = [&]() -> Result<Recording*> {
    OPMETER_ASSIGN(Recording* const recording,
                   Recording::Create(image, request.sizes, ticker, generation));
    const os::FolderLock others_wait(TextBuffer(os::FolderOf(draft)).c_str());
    OPMETER_ASSIGN(const TextBuffer path, MakeRoom(request, generation));
    OPMETER_TRY(os::Rename(draft, path.c_str()));
    recording->storage.Attach(path.view(), file);
    return recording;
  };
  Result<Recording*> made = finish();
  if (!made.ok()) os::Unmap(image);
  return made;
}

// It races with the writers by design, as a reader in another process does.
[[gnu::no_sanitize_thread]] Status CopyInOrder(std::span<const std::byte> image, int file) {
  std::array<Word, 512> block{};
  for (; !image.empty(); image = image.subspan(std::min(image.size(), sizeof block))) {
    const std::size_t size = std::min(image.size(), sizeof block);
    const auto* const words = reinterpret_cast<const Word*>(image.data());
    for (std::size_t i = 0; i < size / sizeof(Word); ++i)
      block[i] = __atomic_load_n(words + i, __ATOMIC_ACQUIRE);
    OPMETER_TRY(os::Write(file, {reinterpret_cast<const char*>(block.data()), size}));
  }
  return {};
}

}  // namespace

Result<TextBuffer> ResolveTarget(const char* path) {
  if (os::IsFolder(path)) return os::RealPath(path);
  const std::string_view given = path;
  if (!given.ends_with(kExtension))
    return BadInput("the path must be an existing folder, or end in .opr");
  const std::string_view folder = os::FolderOf(given);
  return InFolder(os::RealPath(TextBuffer(folder.empty() ? "." : folder).c_str()).view(),
                  After(given, folder.size()));
}

Result<Recording*> CreateInFile(const FileRequest& request, Ticker ticker,
                                std::uint16_t generation) {
  const TextBuffer draft = DraftBeside(
      TextBuffer(request.target).Append(os::IsFolder(request.target) ? "/" : "").view());
  OPMETER_ASSIGN(const int file, os::CreateLocked(draft.c_str(), request.sizes.first()));
  Result<Recording*> made = Fill(file, draft.c_str(), request, ticker, generation);
  if (!made.ok()) {
    os::Close(file);
    os::Remove(draft.c_str());
  }
  return made;
}

Status SaveCopy(Recording& recording, const char* path) {
  if (!std::string_view(path).ends_with(kExtension))
    return BadInput("a recording's name must end in .opr");
  if (os::IsLocked(path)) return BadInput("a process is recording to this file");
  const TextBuffer draft = DraftBeside(path);
  Status saved = recording.storage.Read([&](auto blocks, std::size_t size) -> Status {
    OPMETER_ASSIGN(const int file, os::CreateLocked(draft.c_str(), size));
    Status copied;
    for (const std::span<const std::byte> block : blocks) {
      if (copied.ok()) copied = CopyInOrder(block, file);
    }
    os::Close(file);
    return copied;
  });
  if (saved.ok()) saved = os::Rename(draft.c_str(), path);
  if (!saved.ok()) os::Remove(draft.c_str());
  return saved;
}

}  // namespace opmeter::recorder
