#include "runtimes/model_file.h"

#include <fmt/format.h>
#include <xxhash.h>

#include "core/io/file.h"
#include "core/profile/words.h"
#include "runtimes/driver.h"

namespace opmeter {
namespace {

Status RefuseOtherFiles(std::string_view bytes) {
  if (bytes.empty()) return BadInput("it is empty; download or export the model again");
  OPMETER_TRY(RefuseLfsPointer(bytes));
  if (bytes.starts_with('[') || bytes.starts_with('{') || bytes.starts_with("\x28\xb5\x2f\xfd")) {
    return BadInput("it is not a model; if it is a profile, use `opmeter show`");
  }
  if (bytes.starts_with('<')) return BadInput("it is a web page; download the model itself");
  if (bytes.starts_with("PK") || bytes.starts_with("\x1f\x8b")) {
    return BadInput("it is an archive or a checkpoint; unpack it, or export the model");
  }
  return {};
}

Result<Model> ParseModel(std::string_view bytes) {
  auto driver = std::ranges::find_if(Drivers(), [&](const Driver* one) {
    return !bytes.empty() && one->models.recognises(bytes);
  });
  if (driver == Drivers().end()) {
    OPMETER_TRY(RefuseOtherFiles(bytes));
    driver = Drivers().begin();
  }
  OPMETER_ASSIGN(Model model, (*driver)->models.read(bytes));
  model.runtime = (*driver)->info.name;
  return model;
}

// Empty if the folder is no runtime's model.
std::filesystem::path GraphIn(const std::filesystem::path& folder) {
  for (const Driver* driver : Drivers()) {
    const std::string_view name = driver->models.graph_in_folder;
    if (std::error_code absent; !name.empty() && std::filesystem::exists(folder / name, absent))
      return folder / name;
  }
  return {};
}

Result<Model> ReadModelAt(std::filesystem::path path) {
  for (const Driver* driver : Drivers()) {
    if (driver->models.refuse_by_path != nullptr) OPMETER_TRY(driver->models.refuse_by_path(path));
  }
  path = ModelFileOf(path);
  if (std::error_code absent; std::filesystem::is_directory(path, absent)) {
    path = GraphIn(path);
    const auto graph = [](const Driver& one) { return one.models.graph_in_folder; };
    if (path.empty()) {
      return BadInput(
          fmt::format("it is a folder with no {}, and no exported model beside a config file; name "
                      "the model file itself",
                      JoinOverDrivers(" or ", graph)));
    }
  }
  OPMETER_ASSIGN(const MappedFile file, MappedFile::Open(path));
  const std::string_view bytes = file.bytes();
  OPMETER_ASSIGN(Model model, ParseModel(bytes));
  model.hash = fmt::format("xxh64:{:016x}", XXH64(bytes.data(), bytes.size(), 0));
  if (const auto look = DriverOf(model.runtime).models.look_beside) look(model, path);
  return model;
}

Status CheckExternalFile(const std::filesystem::path& path) {
  OPMETER_ASSIGN(const MappedFile file, MappedFile::Open(path));
  return RefuseLfsPointer(file.bytes());
}

}  // namespace

std::filesystem::path ModelFileOf(const std::filesystem::path& path) {
  if (!GraphIn(path).empty()) return path;
  for (const Driver* driver : Drivers()) {
    if (driver->models.file_in_folder == nullptr) continue;
    if (std::filesystem::path file = driver->models.file_in_folder(path); !file.empty())
      return file;
  }
  return path;
}

Result<Model> ReadModelFile(const std::filesystem::path& path) {
  return ReadModelAt(path).WithContext(path.native());
}

bool IsNamedAsModel(const std::filesystem::path& path) {
  return !GraphIn(path).empty() || std::ranges::any_of(Drivers(), [&](const Driver* one) {
    return IsIn(one->models.extensions, ModelFileOf(path).extension().native());
  });
}

Status CheckExternalFiles(const Model& model, const std::filesystem::path& path) {
  for (const std::string& name : model.external_files) {
    const std::filesystem::path weights = path.parent_path() / name;
    OPMETER_TRY(CheckExternalFile(weights).WithContext(
        fmt::format("{} keeps its weights in {}", path.native(), weights.native())));
  }
  return {};
}

}  // namespace opmeter
