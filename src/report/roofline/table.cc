#include "report/roofline/table.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "analysis/roofline/doubts.h"
#include "report/headline.h"
#include "report/tables.h"
#include "report/text.h"
#include "report/units.h"

namespace opmeter {
namespace {

struct Cells {
  std::string time;
  std::string flops;
  std::string bytes;
  std::string roof;
  std::string bound;
  std::string headroom;
};

std::string Line(const Cells& cells, bool has_roof) {
  std::string rates = fmt::format("{:>7} {:>7} {:>5} ", cells.time, cells.flops, cells.bytes);
  if (!has_roof) return rates;
  return rates + fmt::format("{:>4} {:<8} {:>7} ", cells.roof, cells.bound, cells.headroom);
}

// In five columns at most.
std::string Giga(double amount) {
  const double giga = amount / 1e9;
  if (giga >= 99'999.5) return ">1e5";
  if (giga > 0 && giga < 0.01) return "<0.01";
  return giga < 1 ? fmt::format("{:.2f}", giga) : FormatNumber(giga);
}

Cells CellsOf(const OperatorSummary& op) {
  // Indexed by Bound.
  constexpr std::array kBounds = {"compute", "memory", "dispatch"};
  const OperatorCost cost = op.cost.value_or(OperatorCost());
  const auto rate = [](std::optional<double> amount) {
    return !amount ? "-" : *amount == 0 ? "0" : Giga(*amount);
  };
  Cells cells{FormatTime(op.queues_only ? op.device.value_or(op.self) : op.self),
              rate(cost.flops_per_second),
              rate(cost.bytes_per_second),
              "-",
              "-",
              "-"};
  if (const std::optional<Standing>& standing = cost.standing) {
    cells.roof = standing->is_undercounted
                     ? "?"
                     : fmt::format("{:.0f}%", std::min(100 * standing->roof_share, 999.0));
    cells.bound = kBounds[static_cast<std::size_t>(standing->bound)];
    cells.headroom = KnowsHeadroom(*standing) ? FormatTime(standing->headroom) : "?";
  }
  return cells;
}

std::string Amount(double amount, std::string_view unit) {
  constexpr std::array kPrefixes = {"", "k", "M", "G", "T", "P"};
  std::size_t prefix = 0;
  for (; amount >= 999.5 && prefix + 1 < kPrefixes.size(); ++prefix) amount /= 1000;
  return fmt::format("{} {}{}", prefix == 0 ? fmt::format("{:.0f}", amount) : FormatNumber(amount),
                     kPrefixes[prefix], unit);
}

std::string RoofRows(const Roof& roof, bool is_sure, const Style& style) {
  // Indexed by Arithmetic.
  constexpr std::array kTypes = {"float32", "float64", "float16", "int8"};
  std::vector<std::string> peaks;
  for (const auto& [arithmetic, rate] : roof.flops_per_second) {
    peaks.push_back(fmt::format("{} {}{}", kTypes[static_cast<std::size_t>(arithmetic)], Giga(rate),
                                peaks.empty() ? " GFLOP/s" : ""));
  }
  peaks.push_back(Printable(roof.instructions) + ", " + FormatCount(roof.threads, "thread"));
  if (!is_sure) peaks.emplace_back("may be too low: the machine was busy");
  std::vector<std::string> rates;
  for (const auto& [bytes, rate] : roof.bytes_per_second) {
    if (bytes == roof.bytes_per_second.begin()->first ||
        bytes == roof.bytes_per_second.rbegin()->first)
      rates.push_back(fmt::format("{} GB/s over {}", Giga(rate), FormatBytes(bytes)));
  }
  return Row("roof", peaks, style, 2) + Row("memory", rates, style, 1, ", down to ");
}

std::string Totals(const Summary& summary, const Style& style) {
  if (!summary.roofline) {
    return Row("counted",
               {"nothing: this profile lacks the operators' shapes,",
                "or opmeter cannot count FLOPs for their types"},
               style, 2, " ");
  }
  const Roofline& roofline = *summary.roofline;
  const std::string counted =
      Row("counted",
          {FormatShare(roofline.modelled_share) + " of operator time",
           Amount(roofline.flops, "FLOP") + " and " + Amount(roofline.bytes, "B") + " a run"},
          style, 2);
  const bool is_sure = std::ranges::count(summary.warnings, kUnsureRoof, &Warning::code) == 0;
  if (roofline.roof) return counted + RoofRows(*roofline.roof, is_sure, style);
  return counted +
         Row("roof", {"unknown: `opmeter run` measures it for operators on the CPU"}, style);
}

}  // namespace

std::string RenderRoofline(const Summary& summary, const Breakdown& table, const Style& style) {
  const bool has_roof = summary.roofline && summary.roofline->roof;
  const std::string heading =
      Line({"time", "GFLOP/s", "GB/s", "roof", "bound", "excess"}, has_roof);
  const std::vector<std::string> labels = OperatorLabels(
      summary, std::span(summary.operators).first(table.rows.size()), style.width - heading.size());
  std::string text = style.Dim(heading + labels[0]) + "\n";
  for (std::size_t i = 0; i < table.rows.size(); ++i)
    text += Line(CellsOf(summary.operators[i]), has_roof) + labels[i + 1] + "\n";
  if (const Group& others = table.others; others.operators > 0) {
    text += style.Dim(Line({FormatTime(others.time + others.device)}, has_roof) +
                      FormatCount(others.operators, "more operator")) +
            "\n";
  }
  const auto is_above = [](const OperatorSummary& op) {
    return op.cost && op.cost->standing && IsAboveRoof(*op.cost->standing);
  };
  if (std::any_of(summary.operators.begin(), summary.operators.begin() + std::ssize(table.rows),
                  is_above)) {
    text += style.Dim("? = above the roof: the FLOP or byte count, the time or the roof is wrong") +
            "\n";
  } else {
    text += "\n";
  }
  return text + Totals(summary, style);
}

}  // namespace opmeter
