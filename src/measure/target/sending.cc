#include "measure/target/sending.h"

#include <algorithm>
#include <deque>

#include "core/io/file.h"

namespace opmeter {
namespace {

namespace fs = std::filesystem;

using ModelFiles = std::map<std::string, std::string_view>;  // Bytes, by relative path.

Status Transfer(Target& target, std::uint64_t hash, const ModelFiles& files) {
  constexpr std::size_t kPiece = std::size_t{4} << 20;
  agent::FindModel model{.hash = hash, .in_use = target.ModelsInUse()};
  std::uint64_t whole = 0;
  for (const auto& [name, bytes] : files) whole += model.sizes[name] = bytes.size();
  OPMETER_ASSIGN(const agent::Found found, target.Ask(model));
  if (found.is_there) return {};
  std::uint64_t sent = 0;
  for (const auto& [name, bytes] : files) {
    for (std::size_t at = 0; at == 0 || at < bytes.size(); at += kPiece) {
      if (!target.is_local() && whole > kPiece)
        target.progress()("sending the model",
                          static_cast<double>(sent) / static_cast<double>(whole));
      const std::string_view piece = bytes.substr(at, kPiece);
      OPMETER_TRY(target.Ask(agent::StoreFile{name, std::string(piece)}).status());
      sent += piece.size();
    }
  }
  return {};
}

Result<SentModel> SendFiles(Target& target, const ModelFiles& files, std::string main) {
  std::uint64_t hash = 0;
  for (const auto& [name, bytes] : files) hash = agent::HashWithFile(hash, name, bytes);
  if (std::ranges::count(target.ModelsInUse(), hash) == 0) {
    Status sent = Transfer(target, hash, files);
    if (!target.is_local() && target.CheckLink().ok())
      sent = std::move(sent).WithContext("on " + target.name());
    OPMETER_TRY(std::move(sent));
  }
  return SentModel{{hash, std::move(main)}, target.UseModel(hash)};
}

}  // namespace

Result<SentModel> SendModel(Target& target, std::string_view bytes) {
  return SendFiles(target, {{"model", bytes}}, "model");
}

Result<SentModel> SendModel(Target& target, const fs::path& path,
                            const std::vector<std::string>& parts) {
  const bool is_folder = fs::is_directory(path);
  const fs::path folder = is_folder ? path : path.parent_path();
  std::vector<std::string> names;
  for (const std::string& part : parts) {
    OPMETER_TRY(agent::CheckIsInside(part));
    std::error_code is_no_folder;
    for (const fs::directory_entry& entry :
         fs::recursive_directory_iterator(folder / part, is_no_folder)) {
      if (entry.is_regular_file())
        names.push_back(fs::path(part) / entry.path().lexically_relative(folder / part));
    }
    if (fs::is_regular_file(folder / part)) names.push_back(part);
  }
  std::deque<MappedFile> mapped;
  ModelFiles files;
  const auto add = [&](const fs::path& file, const fs::path& name) -> Status {
    OPMETER_ASSIGN(MappedFile opened, MappedFile::Open(file).WithContext(file.native()));
    files[name.lexically_normal()] = mapped.emplace_back(std::move(opened)).bytes();
    return {};
  };
  for (const std::string& name : names) OPMETER_TRY(add(folder / name, name));
  if (is_folder) return SendFiles(target, files, ".");
  // A model in one file goes under a fixed name. A copy of it then need not be sent again, and
  // its own name need not be one that the other system allows.
  constexpr const char* kMain = "opmeter-model";
  const std::string main = names.empty() ? kMain : path.filename().native();
  OPMETER_TRY(add(path, main));
  return SendFiles(target, files, main);
}

}  // namespace opmeter
