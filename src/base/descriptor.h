#pragma once

#include <utility>

#include "base/os_files.h"

namespace opmeter {

// Owns a file descriptor.
class Descriptor {
 public:
  explicit Descriptor(int number = -1) : number_(number) {}
  Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~Descriptor() { os::Close(number_); }

  int get() const { return number_; }

 private:
  int number_;
};

}  // namespace opmeter
