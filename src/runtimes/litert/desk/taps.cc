// A flatbuffer's references point only forwards. So a tapped copy is the whole old file, with a new
// root, subgraph and signature in front of it that refer to the old tables.

#include "runtimes/litert/desk/taps.h"

#include <algorithm>
#include <map>

#include "core/graph/source_graph.h"
#include "core/io/atomic_file.h"
#include "runtimes/litert/desk/model_generated.h"
#include "runtimes/litert/desk/reader.h"
#include "runtimes/litert/desk/scales.h"

namespace opmeter::litert {
namespace {

namespace stored = tflite::stored;
using flatbuffers::Offset;
using flatbuffers::VectorLength;

// Null for a file that has no signature.
const stored::Signature* SignatureOf(const stored::Model& model, const Options& options) {
  for (std::uint32_t i = 0; i < VectorLength(model.signatures()); ++i) {
    const stored::Signature* const one = model.signatures()->Get(i);
    const std::string wanted = options.Text(kSignature);
    if (wanted.empty() || flatbuffers::GetString(one->key()) == wanted) return one;
  }
  return nullptr;
}

Result<const Graph*> GraphToTap(const Model& model, const Options& options) {
  OPMETER_ASSIGN(const Signature* signature, ChooseSignature(model, options.Text(kSignature)));
  return &model.functions[signature->function];
}

// XNNPACK fuses little that the converter has not, and the runtime saves no graph to ask.
std::vector<Tappable> ListTappable(const Graph& graph, const Graph* /*executed*/) {
  const link::SourceGraph source(graph, nullptr);
  std::vector<Tappable> all;
  for (const Node& node : graph.nodes) {
    for (const std::string& output : node.outputs) {
      if (!source.IsConstant(output)) all.push_back({output, output});
    }
  }
  return all;
}

class TappedCopy {
 public:
  TappedCopy(std::string bytes, const Options& options)
      : old_(std::move(bytes)),
        model_(*stored::GetModel(old_.data())),
        signature_(SignatureOf(model_, options)),
        number_(signature_ == nullptr ? 0 : signature_->subgraph()),
        graph_(*model_.subgraphs()->Get(number_)),
        tensors_(graph_.tensors()->begin(), graph_.tensors()->end()),
        inputs_(PortsOf(graph_.inputs(), signature_ == nullptr ? nullptr : signature_->inputs())),
        outputs_(
            PortsOf(graph_.outputs(), signature_ == nullptr ? nullptr : signature_->outputs())) {}

  // Weights that follow the flatbuffer are found by their places in the file, which would move.
  bool can_move() const {
    for (std::uint32_t i = 0; i < VectorLength(model_.buffers()); ++i) {
      if (model_.buffers()->Get(i)->offset() > 1) return false;
    }
    return true;
  }

  // These two give the name in the signature.
  std::string AddOutput(int tensor, const std::string& name) {
    const auto known = std::ranges::find(outputs_, tensor, &Port::tensor);
    return known != outputs_.end() ? known->name : outputs_.emplace_back(Port{name, tensor}).name;
  }

  std::string Cut(int tensor, const std::string& name) {
    const auto copy = static_cast<int>(tensors_.size());
    tensors_.push_back(tensors_[tensor]);
    for (const stored::Operator* op : *graph_.operators()) {
      for (std::uint32_t i = 0; i < VectorLength(op->inputs()); ++i) {
        if (op->inputs()->Get(i) == tensor)
          flatbuffers::WriteScalar(&old_[PlaceOf(op->inputs()->data() + i)], copy);
      }
    }
    return inputs_.emplace_back(Port{name + ":fed", copy}).name;
  }

  std::string Finish() {
    constexpr std::size_t kAlignment = 16;  // Of weights.
    out_.PreAlign(old_.size(), kAlignment);
    out_.PushBytes(reinterpret_cast<const std::uint8_t*>(old_.data()), old_.size());
    start_ = out_.GetSize();
    std::vector<Offset<stored::Subgraph>> graphs;
    for (const stored::Subgraph* graph : *model_.subgraphs()) graphs.push_back(Old(graph));
    graphs[number_] = NewSubgraph();
    const auto all_graphs = out_.CreateVector(graphs);
    const auto signatures = out_.CreateVector(std::vector{NewSignature()});
    stored::ModelBuilder root(out_);
    root.add_version(model_.version());
    root.add_codes(Old(model_.codes()));
    root.add_subgraphs(all_graphs);
    root.add_buffers(Old(model_.buffers()));
    root.add_signatures(signatures);
    stored::FinishModelBuffer(out_, root.Finish());
    return {reinterpret_cast<const char*>(out_.GetBufferPointer()), out_.GetSize()};
  }

 private:
  struct Port {
    std::string name;
    int tensor;
  };

  std::vector<Port> PortsOf(const flatbuffers::Vector<int>* numbers,
                            const flatbuffers::Vector<Offset<stored::Alias>>* aliases) const {
    std::vector<Port> ports;
    for (std::uint32_t i = 0; i < VectorLength(numbers); ++i) {
      const int tensor = numbers->Get(i);
      ports.push_back({flatbuffers::GetString(tensors_.at(tensor)->name()), tensor});
      for (std::uint32_t k = 0; k < VectorLength(aliases); ++k) {
        if (std::cmp_equal(aliases->Get(k)->tensor(), tensor))
          ports.back().name = flatbuffers::GetString(aliases->Get(k)->name());
      }
    }
    return ports;
  }

  std::size_t PlaceOf(const void* part) const {
    return static_cast<const char*>(part) - old_.data();
  }

  template <typename T>
  Offset<T> Old(const T* part) const {
    return part == nullptr ? 0 : start_ - PlaceOf(part);
  }

  Offset<stored::Subgraph> NewSubgraph() {
    std::vector<Offset<stored::Tensor>> tensors;
    for (const stored::Tensor* tensor : tensors_) tensors.push_back(Old(tensor));
    const auto numbers = [&](const std::vector<Port>& ports) {
      return out_.CreateVector<int>(ports.size(), [&](std::size_t i) { return ports[i].tensor; });
    };
    return stored::CreateSubgraph(out_, out_.CreateVector(tensors), numbers(inputs_),
                                  numbers(outputs_), Old(graph_.operators()));
  }

  Offset<stored::Signature> NewSignature() {
    const auto aliases = [&](const std::vector<Port>& ports) {
      std::vector<Offset<stored::Alias>> rows;
      for (const auto& [name, tensor] : ports)
        rows.push_back(stored::CreateAlias(out_, out_.CreateString(name), tensor));
      return out_.CreateVector(rows);
    };
    return stored::CreateSignature(
        out_, aliases(inputs_), aliases(outputs_),
        signature_ == nullptr ? out_.CreateString("serving_default") : Old(signature_->key()),
        number_);
  }

  std::string old_;
  const stored::Model& model_;
  const stored::Signature* signature_;
  std::uint32_t number_;
  const stored::Subgraph& graph_;
  std::vector<const stored::Tensor*> tensors_;
  std::vector<Port> inputs_;
  std::vector<Port> outputs_;
  flatbuffers::FlatBufferBuilder out_;
  flatbuffers::uoffset_t start_ = 0;  // Of the old file, counted from the end of the new one.
};

Result<TappedModel> WriteTapped(const std::filesystem::path& path, const Options& options,
                                std::span<const Tap> taps, const std::filesystem::path& to) {
  OPMETER_ASSIGN(const MappedFile file, MappedFile::Open(path));
  OPMETER_ASSIGN(const Model model, tflite::ReadModel(file.bytes()));
  OPMETER_ASSIGN(const Graph* graph, GraphToTap(model, options));
  TappedCopy copy(std::string(file.bytes()), options);
  if (!copy.can_move())
    return Unsupported(
        "its weights are outside its flatbuffer, so opmeter cannot add outputs to it");
  TappedModel tapped;
  for (const auto& [tensor, cut_rank, adds] : taps) {
    OPMETER_CHECK(!adds);
    const int number = graph->tensors.at(tensor).number;
    tapped.outputs.push_back(copy.AddOutput(number, tensor));
    tapped.inputs.push_back(cut_rank ? copy.Cut(number, tensor) : "");
  }
  const std::string bytes = copy.Finish();
  tapped.scales = tflite::ReadScales(bytes, "");
  OPMETER_ASSIGN(AtomicFile out, AtomicFile::Create(to));
  OPMETER_TRY(out.Write(bytes));
  OPMETER_TRY(out.CommitAtOnce());
  return tapped;
}

}  // namespace

const Tapper kTapper = {GraphToTap, ListTappable, nullptr, WriteTapped};

}  // namespace opmeter::litert
