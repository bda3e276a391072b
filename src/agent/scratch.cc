#include "agent/scratch.h"

#include <cerrno>
#include <fstream>

#include "agent/folders.h"
#include "base/os_files.h"

namespace opmeter::agent {

namespace fs = std::filesystem;

Scratch::~Scratch() { Remove(""); }

Result<std::string> Scratch::Folder(const fs::path& name) {
  constexpr std::string_view kContext = "cannot make a temporary folder (check TMPDIR)";
  if (root_.empty()) {
    OPMETER_ASSIGN(const TextBuffer made, os::MakeTemporaryFolder().WithContext(kContext));
    root_ = fs::absolute(made.view());
  }
  std::error_code error;
  fs::create_directories(root_ / name, error);
  if (error) return ErrorOf(error, kContext);
  return (root_ / name).string();
}

void Scratch::Remove(const fs::path& name) {
  std::error_code ignored;
  if (!root_.empty()) fs::remove_all(root_ / name, ignored);
}

Result<std::string> TakeFile(const fs::path& path) {
  std::error_code error;
  const std::uintmax_t size = fs::file_size(path, error);
  if (error) return ErrorOf(error, path.string());
  std::string bytes(size, '\0');
  if (!std::ifstream(path, std::ios::binary).read(bytes.data(), std::ssize(bytes)))
    return SystemError(errno, path.string());
  fs::remove(path, error);
  return bytes;
}

}  // namespace opmeter::agent
