#include "formats/openvino/counters.h"

#include <fmt/format.h>

#include <array>
#include <cmath>

#include "formats/text.h"

namespace opmeter::openvino {
namespace {

using Millis = std::chrono::duration<double, std::milli>;
constexpr std::size_t kMaxLayers = 1'000'000;

// The Python tool writes "Status.EXECUTED".
std::string StatusWord(std::string_view status) {
  return Lower(status.starts_with("Status.") ? status.substr(status.find('.') + 1) : status);
}

// The CPU and GPU plugins end a kernel's name with it, as in "brgconv_avx2_f32".
std::string_view PrecisionOf(std::string_view exec_type) {
  static constexpr auto kEndings = std::to_array<std::pair<std::string_view, std::string_view>>({
      {"_f32", "fp32"},
      {"_fp32", "fp32"},
      {"_f16", "fp16"},
      {"_fp16", "fp16"},
      {"_bf16", "bf16"},
      {"_i8", "int8"},
      {"_u8", "uint8"},
      {"_i32", "int32"},
      {"_i64", "int64"},
  });
  const std::string kernel = Lower(exec_type);
  for (const auto& [ending, precision] : kEndings) {
    if (kernel.ends_with(ending)) return precision;
  }
  return "";
}

Operator OperatorOf(const Counter& counter) {
  Operator op;
  op.name = counter.name.empty() ? "(unnamed)" : counter.name;
  op.type = counter.type;
  op.precision = PrecisionOf(counter.exec_type);
  // No model has a Reorder: only plugins make them.
  if (Lower(counter.type) == "reorder") op.link = Link::kInserted;
  return op;
}

}  // namespace

bool IsStatus(std::string_view word) {
  const std::string status = StatusWord(word);
  return status == "executed" || status == "not_run" || status == "optimized_out";
}

Status Counters::Add(const Counter& counter) {
  if (!IsStatus(counter.status) || !counter.real_ms || Millis(*counter.real_ms) > kMaxDuration) {
    AddBadRow();
    return {};
  }
  // An average report has the first request's status, beside the mean time of them all.
  if (StatusWord(counter.status) != "executed" && *counter.real_ms == 0) return {};
  const std::string name(counter.name);
  const auto [place, is_new] = ids_.try_emplace({name, table_.uses[name]++});
  if (is_new) {
    if (ids_.size() > kMaxLayers) {
      return TooLarge(fmt::format("it has more layers than the limit of {}", kMaxLayers));
    }
    place->second = profile_.operators.Add(OperatorOf(counter));
    sums_.times.Add({});
  }
  OperatorTime& sum = sums_.times[place->second];
  sum.calls += 1;
  sum.self += Millis(*counter.real_ms);
  ++table_.rows;
  table_.sum_ms += *counter.real_ms;
  return {};
}

void Counters::EndTable(std::optional<double> total_ms) {
  const OpenTable table = std::exchange(table_, {});
  // A request that was never used would dilute the means.
  if (table.rows == 0) return;
  ++tables_;
  // Rows are rounded to a microsecond, and totals to ten at worst.
  const double rounding_ms = 0.0051 + 0.0005 * static_cast<double>(table.rows);
  if (!total_ms) {
    wrong_total_ = {"truncated", "a table has no Total row, so layers may be missing"};
  } else if (std::abs(*total_ms - table.sum_ms) > rounding_ms + *total_ms * 1e-5) {
    wrong_total_ = {"total_differs",
                    fmt::format("the report's layers add up to {:.3f} ms, but its Total is {:.3f} "
                                "ms; rows were lost or changed, perhaps by a spreadsheet",
                                table.sum_ms, *total_ms)};
  }
}

Result<Profile> Counters::Finish() && {
  if (tables_ == 0) {
    return BadInput(bad_rows_ > 0
                        ? "none of its OpenVINO layers has a status and a time that can be read; "
                          "give the report as benchmark_app wrote it"
                        : "it is an OpenVINO report in which no layer ran; run benchmark_app "
                          "again with -report_type average_counters");
  }
  for (OperatorTime& time : sums_.times) {
    time.calls /= static_cast<double>(tables_);
    time.self /= static_cast<double>(tables_);
    time.total = time.self;
  }
  if (bad_rows_ > 0) {
    profile_.warnings.push_back(
        {"bad_records", fmt::format("rows that could not be read were left out: {}", bad_rows_)});
  }
  if (wrong_total_) profile_.warnings.push_back(*wrong_total_);
  profile_.aggregates = std::move(sums_);
  return std::move(profile_);
}

}  // namespace opmeter::openvino
