#pragma once

#include <string>
#include <vector>

#include "runtimes/litert/agent/library.h"
#include "runtimes/session.h"

namespace opmeter::litert {

struct Port {
  TensorSpec spec;
  abi::TensorType type;
  abi::Tensor* tensor;
};

// The signature that is to run, of a model that is loaded.
struct Entry {
  abi::Environment* environment;
  abi::Model* model;
  abi::Index signature;
  std::vector<Port> inputs;
  std::vector<Port> outputs;
};

Result<std::vector<Port>> ReadPorts(const Library& library, abi::Signature* signature,
                                    const abi::Side& side);

// A compiled model, with the buffers of its inputs and outputs.
class Compiled {
 public:
  static Result<Compiled> Create(const Library& library, const Entry& entry, const Options& given,
                                 bool can_profile);

  // In the order of the entry's.
  Status SetInputs(const std::vector<Tensor>& inputs);
  // On a GPU it sends the inputs, and waits until the outputs are back.
  Status Run();
  Result<TracedRun> RunProfiled();
  // Of the last run.
  Result<std::vector<Tensor>> Outputs() const;

 private:
  Compiled(const Library& library, Entry entry, Owned<abi::CompiledModel> model, bool on_gpu);

  Result<std::vector<abi::Layout>> OutputLayouts(bool allocate) const;
  Status Allocate(const abi::Side& side, abi::Index index, const abi::TensorType& type,
                  std::size_t least_size);
  Status WriteInput(std::size_t index, std::string_view bytes);
  Status SendInputs();
  Status Invoke();
  Status FetchOutputs();
  Status AddEvents(abi::Profiler* profiler, Nanos offset, TracedRun& run) const;

  Library library_;
  Entry entry_;
  Owned<abi::CompiledModel> model_;
  bool on_gpu_;
  decltype(library_[abi::kRunCompiledModel]) run_;
  std::vector<std::string> inputs_for_gpu_;    // A GPU is sent them again in each run.
  std::vector<std::span<char>> input_memory_;  // Of the buffers that are in the host's memory.
  // The runtime points into old buffers until it is given new ones, so the last are kept.
  std::vector<Owned<abi::Buffer>> owners_;
  std::vector<Owned<abi::Buffer>> old_owners_;
  std::vector<abi::Buffer*> buffers_;  // The inputs', then the outputs'.
};

}  // namespace opmeter::litert
