#include "runtimes/onnxruntime/desk/onnx_file.h"

#include <algorithm>
#include <charconv>
#include <climits>
#include <vector>

#include "core/io/atomic_file.h"

namespace opmeter::onnx {
namespace {

namespace fs = std::filesystem;

constexpr int kInAnotherFile = 1;

std::vector<stored::Tensor*> TensorsOf(stored::Model& model) {
  std::vector<stored::Tensor*> tensors;
  std::function<void(stored::Graph&)> of_graph;
  const auto of_nodes = [&](auto& holder) {
    for (stored::Node& node : *holder.mutable_nodes()) {
      for (stored::Attribute& attribute : *node.mutable_attributes()) {
        if (attribute.has_tensor()) tensors.push_back(attribute.mutable_tensor());
        if (attribute.has_graph()) of_graph(*attribute.mutable_graph());
      }
    }
  };
  of_graph = [&](stored::Graph& graph) {
    for (stored::Tensor& tensor : *graph.mutable_initializers()) tensors.push_back(&tensor);
    of_nodes(graph);
  };
  of_graph(*model.mutable_graph());
  for (stored::Function& function : *model.mutable_functions()) of_nodes(function);
  return tensors;
}

Status TakeInData(const fs::path& folder, stored::Tensor& tensor) {
  fs::path name;
  std::size_t offset = 0;
  std::size_t length = SIZE_MAX;
  for (const stored::Pair& entry : tensor.external_data()) {
    const std::string& text = entry.value();
    if (entry.key() == "location") name = fs::path(text).lexically_normal();
    if (entry.key() == "offset" || entry.key() == "length")
      std::from_chars(text.data(), text.data() + text.size(),
                      entry.key() == "offset" ? offset : length);
  }
  if (name.empty() || name.is_absolute() || *name.begin() == "..")
    return BadInput("this weights file is outside the model's folder").WithContext(name.native());
  OPMETER_ASSIGN(const MappedFile file, MappedFile::Open(folder / name).WithContext(name.native()));
  const std::string_view bytes = file.bytes();
  if (offset > bytes.size() || (length != SIZE_MAX && length > bytes.size() - offset))
    return BadInput("it is cut short").WithContext(name.native());
  tensor.set_raw(std::string(bytes.substr(offset, length)));
  tensor.clear_external_data();
  tensor.clear_location();
  return {};
}

Status MoveDataOut(stored::Model& model, const std::string& name, AtomicFile& data) {
  // The runtime's shape inference cannot read small constants, such as shapes, from another file.
  constexpr std::size_t kSmall = 1024;
  // A runtime maps a tensor into memory only if it starts at a page, which can be this large.
  constexpr std::size_t kPage = 65536;
  std::size_t offset = 0;
  for (stored::Tensor* tensor : TensorsOf(model)) {
    const std::size_t length = tensor->raw().size();
    if (length < kSmall) continue;
    const std::size_t step = length > 16 * kPage ? kPage : 64;
    const std::size_t gap = (step - offset % step) % step;
    OPMETER_TRY(data.Write(std::string(gap, '\0')));
    OPMETER_TRY(data.Write(tensor->raw()));
    for (const auto& [key, value] : {std::pair("location", name),
                                     {"offset", std::to_string(offset + gap)},
                                     {"length", std::to_string(length)}}) {
      stored::Pair& entry = *tensor->add_external_data();
      entry.set_key(key);
      entry.set_value(value);
    }
    tensor->set_location(kInAnotherFile);
    tensor->clear_raw();
    offset += gap + length;
  }
  return {};
}

}  // namespace

Result<stored::Model> Parse(std::string_view bytes) {
  if (bytes.size() > INT_MAX)
    return TooLarge("an ONNX file cannot be over 2 GiB; save the model with external data");
  stored::Model model;
  if (!model.ParseFromArray(bytes.data(), static_cast<int>(bytes.size())) || !model.has_graph()) {
    return BadInput(
        "it is not an ONNX, ORT, TFLite or TensorFlow model, or it is damaged or cut short");
  }
  return model;
}

Result<File> LoadFile(const fs::path& path) {
  OPMETER_ASSIGN(const MappedFile mapped, MappedFile::Open(path));
  File file;
  OPMETER_ASSIGN(file.model, Parse(mapped.bytes()));
  for (stored::Tensor* tensor : TensorsOf(file.model)) {
    if (tensor->location() != kInAnotherFile) continue;
    file.has_external_data = true;
    OPMETER_TRY(TakeInData(path.parent_path(), *tensor));
  }
  return file;
}

Status SaveFile(File file, const fs::path& path) {
  std::vector<AtomicFile> parts;
  if (file.has_external_data || file.model.ByteSizeLong() > INT_MAX) {
    OPMETER_ASSIGN(AtomicFile data, AtomicFile::Create(DataFileOf(path)));
    OPMETER_TRY(MoveDataOut(file.model, DataFileOf(path).filename(), data));
    parts.push_back(std::move(data));
  }
  OPMETER_ASSIGN(AtomicFile graph, AtomicFile::Create(path));
  OPMETER_TRY(graph.Write(file.model.SerializeAsString()));
  parts.push_back(std::move(graph));
  // A signal must not leave an older graph beside the new weights.
  const auto lock = DeferSignals();
  for (AtomicFile& part : parts) OPMETER_TRY(part.CommitAtOnce());
  return {};
}

fs::path DataFileOf(const fs::path& model) { return model.native() + ".data"; }

void ForEachGraph(stored::Graph& graph, const std::function<void(stored::Graph&)>& visit) {
  visit(graph);
  for (stored::Node& node : *graph.mutable_nodes()) {
    for (stored::Attribute& attribute : *node.mutable_attributes()) {
      if (attribute.has_graph()) ForEachGraph(*attribute.mutable_graph(), visit);
    }
  }
}

bool IsStandard(std::string_view domain) { return domain.empty() || domain == "ai.onnx"; }

std::int64_t OpsetOf(const stored::Model& model) {
  for (const stored::Opset& opset : model.opsets()) {
    if (IsStandard(opset.domain())) return opset.version();
  }
  return 0;
}

}  // namespace opmeter::onnx
