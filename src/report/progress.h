#pragma once

#include <cstdio>
#include <string>
#include <string_view>

#include "base/clock.h"

namespace opmeter {

// One line that is redrawn in place, and erased at the end. With no terminal it draws nothing.
class ProgressBar {
 public:
  explicit ProgressBar(std::FILE* terminal) : terminal_(terminal) {}
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;
  ~ProgressBar() { Erase(); }

  void Update(std::string_view stage, double done);
  // Brings the time up to date.
  void Redraw();
  void Erase();

 private:
  std::FILE* terminal_;
  std::string stage_;
  double done_ = 0;
  Nanos start_ = Now();
  std::size_t drawn_width_ = 0;
};

}  // namespace opmeter
