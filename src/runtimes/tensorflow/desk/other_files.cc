#include "runtimes/tensorflow/desk/other_files.h"

#include <fmt/format.h>

#include <vector>

#include "core/io/file.h"

namespace opmeter::tensorflow {
namespace {

namespace fs = std::filesystem;

bool Exists(const fs::path& path) {
  std::error_code absent;
  return fs::exists(path, absent);
}

Status Checkpoint() {
  return BadInput(
      "it is a TensorFlow checkpoint, which has weights and no model to run; restore it, and "
      "export a SavedModel with tf.saved_model.save");
}

Status CheckVariableFile(const fs::path& path) {
  OPMETER_ASSIGN(const MappedFile file, MappedFile::Open(path));
  return RefuseLfsPointer(file.bytes());
}

}  // namespace

Status RefuseByPath(const fs::path& path) {
  if (Exists(path / "saved_model.pb")) return {};
  if (Exists(path / "saved_model.pbtxt")) {
    return BadInput(
        "it is a TensorFlow SavedModel in the text format; save it as binary, with as_text=False");
  }
  const bool is_part =
      (path.extension() == ".meta" || path.extension().native().starts_with(".data-")) &&
      Exists(fs::path(path).replace_extension(".index"));
  const bool is_prefix = !Exists(path) && Exists(path.native() + ".index");
  return is_part || is_prefix || Exists(path / "checkpoint") ? Checkpoint() : Status();
}

Status RefuseByContent(std::string_view bytes) {
  constexpr std::string_view kEndOfIndex = "\x57\xfb\x80\x8b\x24\x75\x47\xdb";
  if (bytes.starts_with("model_checkpoint_path:") || bytes.ends_with(kEndOfIndex))
    return Checkpoint();
  constexpr std::size_t kHead = 512;
  const bool is_keras_archive =
      bytes.starts_with("PK") && bytes.substr(0, kHead).find("keras_version") != bytes.npos;
  if (!is_keras_archive && !bytes.starts_with("\x89HDF")) return {};
  return BadInput(
      "it is a Keras file, which only Python can load; make a SavedModel of it with "
      "keras.models.load_model(FILE).export(FOLDER), and give opmeter the folder");
}

Status CheckVariableFiles(const fs::path& folder) {
  std::vector<fs::path> files = {folder / "variables/variables.index"};
  std::error_code absent;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder / "variables", absent)) {
    if (entry.path().filename().native().starts_with("variables.data-")) files.push_back(entry);
  }
  if (files.size() == 1 || !Exists(files[0])) {
    return BadInput(
        "its variables are missing: it needs variables/variables.index and variables.data-*; copy "
        "the whole SavedModel folder, or export it again");
  }
  for (const fs::path& file : files)
    OPMETER_TRY(CheckVariableFile(file).WithContext(file.native()));
  return {};
}

}  // namespace opmeter::tensorflow
