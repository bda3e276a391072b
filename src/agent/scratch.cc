#include "agent/scratch.h"

#include <fmt/format.h>

#include <cerrno>
#include <fstream>

#include "base/os_files.h"

namespace opmeter::agent {

namespace fs = std::filesystem;

Scratch::~Scratch() { Remove(""); }

Result<fs::path> Scratch::Folder(const fs::path& name) {
  constexpr std::string_view kContext = "cannot make a temporary folder (check TMPDIR)";
  if (root_.empty()) {
    OPMETER_ASSIGN(const TextBuffer made, os::MakeTemporaryFolder().WithContext(kContext));
    root_ = fs::absolute(made.view());
  }
  std::error_code error;
  fs::create_directories(root_ / name, error);
  if (error) return SystemError(error.value(), kContext);
  return root_ / name;
}

void Scratch::Remove(const fs::path& name) {
  std::error_code ignored;
  if (!root_.empty()) fs::remove_all(root_ / name, ignored);
}

Result<fs::path> Scratch::PathOf(const Stored& file) {
  OPMETER_TRY(CheckIsInside(file.name));
  const fs::path name = fs::path(file.name).lexically_normal();
  OPMETER_ASSIGN(const fs::path folder,
                 Folder(fmt::format("model-{:016x}", file.hash) / name.parent_path()));
  return folder / name.filename();
}

Status Scratch::Append(const Stored& file, std::string_view bytes) {
  OPMETER_ASSIGN(const fs::path path, PathOf(file));
  if (std::ofstream(path, std::ios::binary | std::ios::app) << bytes << std::flush) return {};
  return SystemError(errno, "cannot write a temporary file (check TMPDIR)");
}

Result<std::string> TakeFile(const fs::path& path) {
  std::error_code error;
  const std::uintmax_t size = fs::file_size(path, error);
  if (error) return SystemError(error.value(), path.native());
  std::string bytes(size, '\0');
  if (!std::ifstream(path, std::ios::binary).read(bytes.data(), std::ssize(bytes)))
    return SystemError(errno, path.native());
  fs::remove(path, error);
  return bytes;
}

}  // namespace opmeter::agent
