#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "report/export/export.h"

namespace opmeter::exports {

// Passes bytes on in blocks. After a failure it drops them, so writers need not check.
class Outlet {
 public:
  explicit Outlet(const Sink& sink) : sink_(sink) {}

  void Add(std::string_view bytes) {
    constexpr std::size_t kBlock = std::size_t{1} << 20;
    block_ += bytes;
    if (block_.size() >= kBlock) Flush();
  }
  void Warn(std::string message) { warnings_.push_back(std::move(message)); }
  void Fail(Status status) {
    if (status_.ok()) status_ = std::move(status);
  }

  // The warnings, or the first failure.
  Result<std::vector<std::string>> Finish() && {
    Flush();
    OPMETER_TRY(std::move(status_));
    return std::move(warnings_);
  }

 private:
  void Flush() {
    if (status_.ok()) status_ = sink_(block_);
    block_.clear();
  }

  const Sink& sink_;
  std::string block_;
  Status status_;
  std::vector<std::string> warnings_;
};

inline constexpr std::string_view kUnattributed = "(unattributed)";

// Takes what WalkSlices gave.
void WarnOfOverlaps(const Excerpt& excerpt, std::size_t moved, Outlet& out);

void WriteChrome(std::span<const Excerpt> excerpts, Outlet& out);
void WriteCsv(std::span<const Excerpt> excerpts, Outlet& out);
void WriteFolded(std::span<const Excerpt> excerpts, Outlet& out);
void WriteModelExplorer(std::span<const Excerpt> excerpts, Outlet& out);
void WritePerfetto(std::span<const Excerpt> excerpts, Outlet& out);
void WritePprof(std::span<const Excerpt> excerpts, Outlet& out);

}  // namespace opmeter::exports
