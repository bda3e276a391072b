#pragma once

#include <cstddef>

#include "app/recorder/recording.h"

// The process's resident memory. A reading costs tens of microseconds, so few runs have one.
namespace opmeter::recorder {

inline constexpr std::size_t kMemoryPoints = 128;

// Reads the memory, and adds it to the recording's peak and timeline.
os::Memory NoteMemory(Recording& recording);

// Follows the memory across one run.
class MemoryWatch {
 public:
  struct Growth {
    Word bytes = wire::SlowRun::kUnknownMemory;
    Word peak_rise = 0;
  };

  // Runtimes take their memory in a shape's first few runs, so those are always read.
  void Start(Recording& recording, bool is_new_shape);
  Growth Stop(Recording& recording, Word run_nanos) const;

 private:
  Word read_at_ = 0;
  os::Memory before_;
  bool is_fresh_ = false;  // It was read for this run.
};

}  // namespace opmeter::recorder
