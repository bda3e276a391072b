#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "base/result.h"
#include "tensor/tensor.h"

namespace opmeter {

using KeyValues = std::vector<std::pair<std::string, std::string>>;

enum class Optimisation : std::uint8_t { kDisable, kBasic, kExtended, kAll };

// What is left empty is the runtime's own default.
struct SessionConfig {
  std::string library;
  std::string model;
  bool is_ort_format = false;
  std::optional<int> threads;
  std::optional<Optimisation> optimisation;
  std::string backend;
  std::string backend_library;  // Of a plugin backend.
  KeyValues backend_options;
  KeyValues entries;
  std::vector<std::string> custom_op_libraries;

  std::string profile_folder;  // Where profiles go. Without one the session cannot be profiled.
  std::string graph_file;      // Where to save the graph that will run.
};

struct RuntimeFacts {
  std::string version;
  std::vector<std::string> backends;
};

// One model, loaded in one runtime.
class Session {
 public:
  virtual ~Session() = default;

  virtual const std::vector<TensorSpec>& inputs() const = 0;
  virtual Status SetInputs(std::vector<Tensor> inputs) = 0;

  // Returns when the outputs are in the host's memory, and drops them.
  virtual Status Run() = 0;

  // If true, RunProfiled and Run may be mixed. If not, every run is profiled until EndProfiling.
  virtual bool profiles_single_runs() const = 0;
  virtual Status RunProfiled() = 0;
  // After this the profile folder holds the files, whose names sort in order of time.
  virtual Status EndProfiling() = 0;
};

}  // namespace opmeter
