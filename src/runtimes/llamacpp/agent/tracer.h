#pragma once

#include <string>
#include <unordered_map>
#include <vector>

#include "core/profile/memory.h"
#include "core/profile/trace_event.h"
#include "runtimes/llamacpp/agent/library.h"
#include "runtimes/llamacpp/names.h"

namespace opmeter::llamacpp {

// Times a context's nodes through llama.cpp's callback. While it is idle, a graph runs in one
// piece.
class Tracer {
 public:
  explicit Tracer(const Library& library);

  Observer observer() { return {Observe, this}; }

  // Of a run after which the cache holds so many tokens.
  void Begin(std::int64_t keys);
  void End();
  std::vector<TracedRun> TakeRuns() { return std::exchange(runs_, {}); }

  // Between these two it notes what each node reads and writes, and times none.
  void BeginFlow();
  std::vector<FlowStep> EndFlow();

  // Between these two it times only nodes that do nothing. The second gives their median time.
  void BeginCalibration() { mode_ = Mode::kViews; }
  Result<Nanos> EndCalibration();

 private:
  enum class Mode : std::uint8_t { kIdle, kWork, kViews, kFlow };

  static bool Observe(const abi::Tensor* node, bool ask, void* tracer);
  void Add(const abi::Tensor& node, Nanos duration);
  void AddToFlow(const abi::Tensor& node);
  TracedTensor Describe(const abi::Tensor& tensor) const;
  TracedNode Describe(const abi::Tensor& node, std::string_view name, std::string_view type) const;

  Library library_;
  abi::Describe* type_of_;
  Mode mode_ = Mode::kIdle;
  Nanos run_start_{};
  Nanos node_start_{};
  std::int64_t keys_ = 0;
  WorkFinder finder_;
  NodeNamer namer_;
  std::unordered_map<std::uint64_t, std::int64_t>
      numbers_;  // By a hash of the name and the shapes.
  std::vector<TracedRun> runs_;
  std::vector<FlowStep> flow_;
  std::vector<Nanos> idle_times_;
  bool has_known_layout_ = true;
};

}  // namespace opmeter::llamacpp
