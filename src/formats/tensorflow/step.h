#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "core/profile/profile.h"

// One traced step, as RunMetadata and timelines both hold it.
namespace opmeter::tensorflow {

// TensorFlow lists each view of a step as a device.
enum class View : std::uint8_t {
  kExecutor,    // Operators, as the host ran or queued them.
  kAllStreams,  // A GPU's kernels.
  kCopies,      // A GPU's copies.
  kStream,      // The kernels and copies again, by stream.
  kHostTrace,   // The operators again, as the host's tracer saw them.
  kWaits,       // The host's waits for a GPU.
};

View ViewOf(std::string_view device);

struct Call {
  std::string name;  // Of the node, for a kernel too.
  std::string type;
  Nanos start{};
  Nanos duration{};
};

struct Device {
  std::string name;
  std::vector<Call> calls;
};

// A profile of one run. `damaged` counts the records that the reader left out.
Result<Profile> ProfileOfStep(std::vector<Device> devices, std::size_t damaged);

}  // namespace opmeter::tensorflow
