#pragma once

#include <sys/types.h>

#include "core/io/file.h"

namespace opmeter {

// A signal does not say whether it was sent to one process or to its whole group. This idle child,
// which nobody has a reason to signal, gets only the second kind. Make it with the signals blocked.
class Witness {
 public:
  Witness();
  Witness(const Witness&) = delete;
  Witness& operator=(const Witness&) = delete;
  ~Witness();

  // Once for each that it got. False if it has died.
  bool Got(int signal) const;

 private:
  Descriptor socket_;
  pid_t pid_ = -1;
};

}  // namespace opmeter
