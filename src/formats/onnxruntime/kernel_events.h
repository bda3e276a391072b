#pragma once

#include <map>
#include <string>
#include <vector>

#include "formats/onnxruntime/event.h"
#include "formats/onnxruntime/json_text.h"
#include "profile/kernels.h"

namespace opmeter::onnxruntime {

// The "Kernel" events of a GPU provider's own profiler, which name the node that launched them.
class KernelEvents {
 public:
  void Add(const Event& event, JsonParser& json, Profile& profile);
  std::size_t size() const { return kernels_.size(); }

  // Gives each kernel to the last call of its node that began before it. The timeline is arranged.
  void Attach(JsonParser& json, Profile& profile) &&;

 private:
  std::vector<FoundKernel> kernels_;
  std::map<std::string, std::vector<std::size_t>, std::less<>> by_parent_;
  std::map<std::string, KernelNameId, std::less<>> names_;
  std::map<std::string, TrackId, std::less<>> streams_;
};

}  // namespace opmeter::onnxruntime
