#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "base/result.h"
#include "core/profile/profile.h"

namespace opmeter::openvino {

struct Counter {
  std::string_view name;
  std::string_view status;
  std::string_view type;
  std::string_view exec_type;
  std::optional<double> real_ms;
};

// In any tool's spelling.
bool IsStatus(std::string_view word);

// Averages a report's tables, of which a detailed report has one for each infer request.
class Counters {
 public:
  Status Add(const Counter& counter);
  void AddBadRow() { ++bad_rows_; }
  // `total_ms` is the tool's own sum, if the table has one.
  void EndTable(std::optional<double> total_ms);
  Result<Profile> Finish() &&;

 private:
  struct OpenTable {
    std::map<std::string, std::size_t> uses;  // Of each name.
    std::size_t rows = 0;
    double sum_ms = 0;
  };

  Profile profile_;
  Aggregates sums_;
  // By name, and by how many rows of its table had that name before it.
  std::map<std::pair<std::string, std::size_t>, OpId> ids_;
  OpenTable table_;
  std::size_t tables_ = 0;
  std::size_t bad_rows_ = 0;
  std::optional<Warning> wrong_total_;
};

}  // namespace opmeter::openvino
