#pragma once

#include "base/atomic.h"
#include "base/os_process.h"

namespace opmeter {

// For what is done seldom. Unlike a mutex it needs no C++ runtime, and a forked child can open it.
class Lock {
 public:
  void Take() {
    while (atomic::Swap(taken_, true)) os::Pause();
  }
  void Open() { atomic::Release(taken_, false); }

 private:
  bool taken_ = false;
};

class Holding {
 public:
  explicit Holding(Lock& lock) : lock_(lock) { lock_.Take(); }
  Holding(const Holding&) = delete;
  Holding& operator=(const Holding&) = delete;
  ~Holding() { lock_.Open(); }

 private:
  Lock& lock_;
};

}  // namespace opmeter
