#include "graph/model_file.h"

#include <fmt/format.h>
#include <xxhash.h>

#include "graph/onnx/reader.h"
#include "graph/ort/reader.h"
#include "graph/tensorflow/other_files.h"
#include "graph/tensorflow/reader.h"
#include "graph/tflite/reader.h"
#include "io/file.h"

namespace opmeter {
namespace {

Status RefuseOtherFiles(std::string_view bytes) {
  if (bytes.empty()) return BadInput("it is empty; download or export the model again");
  OPMETER_TRY(RefuseLfsPointer(bytes));
  OPMETER_TRY(tensorflow::RefuseByContent(bytes));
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
  if (ort::Recognises(bytes)) return ort::Read(bytes);
  if (tflite::RecognisesModel(bytes)) return tflite::ReadModel(bytes);
  OPMETER_TRY(RefuseOtherFiles(bytes));
  if (tensorflow::RecognisesModel(bytes)) return tensorflow::ReadModel(bytes);
  return onnx::Read(bytes);
}

Result<Model> ReadModelAt(std::filesystem::path path) {
  OPMETER_TRY(tensorflow::RefuseByPath(path));
  if (std::error_code absent; std::filesystem::is_directory(path, absent)) {
    path /= "saved_model.pb";
    if (!std::filesystem::exists(path, absent))
      return BadInput("it is a folder with no saved_model.pb; name a model's file");
  }
  OPMETER_ASSIGN(const MappedFile file, MappedFile::Open(path));
  const std::string_view bytes = file.bytes();
  OPMETER_ASSIGN(Model model, ParseModel(bytes));
  model.hash = fmt::format("xxh64:{:016x}", XXH64(bytes.data(), bytes.size(), 0));
  return model;
}

Status CheckExternalFile(const std::filesystem::path& path) {
  OPMETER_ASSIGN(const MappedFile file, MappedFile::Open(path));
  return RefuseLfsPointer(file.bytes());
}

}  // namespace

Result<Model> ReadModelFile(const std::filesystem::path& path) {
  return ReadModelAt(path).WithContext(path.native());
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
