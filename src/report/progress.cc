#include "report/progress.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "report/text.h"

namespace opmeter {

void ProgressBar::Update(std::string_view stage, double done) {
  stage_ = stage;
  done_ = std::clamp(done, 0.0, 1.0);
  Redraw();
}

void ProgressBar::Redraw() {
  constexpr int kWidth = 24;
  if (terminal_ == nullptr) return;
  const int filled = static_cast<int>(done_ * kWidth);
  const std::string line =
      fmt::format("{:<20} {:█<{}}{:░<{}} {:.1f} s", stage_, "", filled, "", kWidth - filled,
                  std::chrono::duration<double>(Now() - start_).count());
  drawn_width_ = Width(line);
  std::fputs(("\r" + line).c_str(), terminal_);
}

void ProgressBar::Erase() {
  if (drawn_width_ == 0) return;
  std::fputs(fmt::format("\r{:{}}\r", "", std::exchange(drawn_width_, 0)).c_str(), terminal_);
}

}  // namespace opmeter
