#pragma once

#include <map>
#include <string>
#include <vector>

#include "core/profile/kernels.h"
#include "formats/onnxruntime/event.h"
#include "formats/onnxruntime/json_text.h"

namespace opmeter::onnxruntime {

// The events of a GPU provider's own profiler.
class KernelEvents {
 public:
  // A "Kernel" event, and the name of the node that launched it.
  void Add(const Event& event, std::string_view node, JsonParser& json, Profile& profile);
  // An "Api" event of WebGPU, which is named "node&type&program". False for any other.
  bool AddProgram(const Event& event, JsonParser& json, Profile& profile);
  std::size_t size() const { return kernels_.size(); }

  // Gives each kernel to a call of its node. The timeline is arranged.
  void Attach(JsonParser& json, Profile& profile) &&;

 private:
  using Calls = std::vector<const Span*>;  // Of one node, in order of time.

  void LaunchByTime(const std::vector<std::size_t>& kernels, const Calls& calls);
  void LaunchByOrder(const std::vector<std::size_t>& kernels, const Calls& calls);
  void MoveOntoHostClock();

  std::vector<FoundKernel> kernels_;
  std::map<std::string, std::vector<std::size_t>, std::less<>> by_node_;
  std::map<std::string, KernelNameId, std::less<>> names_;
  std::map<std::string, TrackId, std::less<>> streams_;
  bool has_own_clock_ = false;
};

}  // namespace opmeter::onnxruntime
