#include "core/io/temp_dir.h"

#include <cerrno>
#include <cstdlib>
#include <string>

namespace opmeter {

TempDir::TempDir(std::filesystem::path path)
    : path_(std::move(path)), remove_([folder = path_] {
        std::error_code ignored;
        std::filesystem::remove_all(folder, ignored);
      }) {}

Result<TempDir> TempDir::Create() {
  constexpr std::string_view kContext = "cannot make a temporary folder (check TMPDIR)";
  std::error_code error;
  const std::filesystem::path parent = std::filesystem::temp_directory_path(error);
  if (error) return SystemError(error.value(), kContext);
  return CreateAt(std::filesystem::absolute(parent) / "opmeter-").WithContext(kContext);
}

Result<TempDir> TempDir::CreateAt(const std::filesystem::path& prefix) {
  std::string name = prefix.native() + "XXXXXX";
  const auto lock = DeferSignals();
  if (mkdtemp(name.data()) == nullptr) return SystemError(errno, prefix.parent_path().native());
  return TempDir(name);
}

}  // namespace opmeter
