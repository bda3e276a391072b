#include "report/tables.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "core/profile/kernels.h"
#include "core/tensor/tensor.h"
#include "report/headline.h"
#include "report/roofline/table.h"
#include "report/text.h"
#include "report/units.h"

namespace opmeter {
namespace {

constexpr std::size_t kBarWidth = 6;

// Indexed by Grouping.
constexpr std::array kHeadings = {
    "operator", "type", "family", "backend", "scope", "type and input shapes", "operator", "layer"};

std::string_view Heading(Grouping by) { return kHeadings[static_cast<std::size_t>(by)]; }

std::string ShareBar(double fraction) {
  constexpr std::array kEighths = {"", "▏", "▎", "▍", "▌", "▋", "▊", "▉"};
  const auto eighths =
      static_cast<std::size_t>(std::lround(std::clamp(fraction, 0.0, 1.0) * kBarWidth * 8));
  std::string bar;
  for (std::size_t i = 0; i < eighths / 8; ++i) bar += "█";
  return Padded(bar + kEighths[eighths % 8], kBarWidth);
}

std::string OperatorName(const OperatorSummary& op, const Summary& summary, std::size_t width) {
  std::string note;
  if (op.link == Link::kInserted) note = " (inserted)";
  if (op.link == Link::kUnknown && summary.linked_share) note = " (not linked)";
  if (op.link == Link::kAmbiguous) note = " (or another branch's)";
  if (op.link == Link::kLinked && op.source_nodes.size() > 1)
    note = fmt::format(" +{}", op.source_nodes.size() - 1);
  // The kernel's name gets only the room that the operator's name and its other notes leave.
  constexpr std::size_t kOtherNotes = 12;
  if (!op.kernels.empty() && summary.clock == Clock::kDevice &&
      Width(op.label) + 2 * kOtherNotes <= width) {
    note += fmt::format(
        " ({}{})", KeepStart(Printable(op.kernels[0].name), width - Width(op.label) - kOtherNotes),
        op.kernels.size() > 1 ? fmt::format(" +{}", op.kernels.size() - 1) : "");
  }
  if (op.calls > 1) note += fmt::format(" ×{:.0f}", op.calls);
  if (op.queues_only && summary.clock == Clock::kHost) note += " (queueing)";
  const std::string name = Width(op.label + note) > width ? op.short_label : op.label;
  // A path says most at its end. A kernel's name says most at its start, as do TensorRT's
  // "{ForeignNode[...]}" and "PWN(...)".
  const auto keep = op.type == kKernelType || name.ends_with("]}") || name.starts_with("PWN(")
                        ? KeepStart
                        : KeepEnd;
  return KeepStart(keep(Printable(name), std::max(width, Width(note) + 1) - Width(note)) + note,
                   width);
}

std::vector<std::string> GroupLabels(const Breakdown& table, std::size_t width) {
  constexpr int kDeepestIndent = 10;
  std::vector<std::string> labels = {fmt::format("{:>5} {}", "ops", Heading(table.by))};
  for (const Group& row : table.rows) {
    const std::string start =
        fmt::format("{:>5} {:{}}", row.operators, "", std::min(row.depth, kDeepestIndent));
    const auto keep = table.by == Grouping::kScope ? KeepEnd : KeepStart;
    labels.push_back(start + keep(Printable(row.label), width - start.size()));
  }
  return labels;
}

// A layer is labelled as one operator would be that made all of its calls.
std::vector<OperatorSummary> LayersAsOperators(const Summary& summary, std::size_t rows) {
  std::vector<OperatorSummary> all;
  for (const FoldedLayer& layer : std::span(summary.layers).first(rows)) {
    OperatorSummary& op = all.emplace_back(summary.operators[layer.members[0]]);
    op.label = layer.sum.label;
    op.short_label = layer.short_label;
    for (const std::size_t row : std::span(layer.members).subspan(1))
      op.calls += summary.operators[row].calls;
  }
  return all;
}

std::vector<std::string> LabelsOf(const Summary& summary, const Breakdown& table,
                                  std::size_t width) {
  const std::size_t rows = table.rows.size();
  if (table.by == Grouping::kLayer)
    return OperatorLabels(summary, LayersAsOperators(summary, rows), width);
  return table.by == Grouping::kOperator
             ? OperatorLabels(summary, std::span(summary.operators).first(rows), width)
             : GroupLabels(table, width);
}

// The shapes that are not the same in every summary.
std::string DistinctShapes(std::span<const Summary> summaries, const Summary& summary) {
  std::vector<std::string> parts;
  for (const InputFacts& input : summary.source.inputs) {
    const bool everywhere = std::ranges::all_of(summaries, [&](const Summary& other) {
      return std::ranges::any_of(other.source.inputs, [&](const InputFacts& same) {
        return same.name == input.name && same.shape == input.shape;
      });
    });
    if (!everywhere) parts.push_back(input.name + " " + FormatShape(input.shape));
  }
  return Printable(fmt::format("{}", fmt::join(parts, " · ")));
}

}  // namespace

const std::string& TypeToShow(const OperatorSummary& op) {
  return op.type.empty() ? op.apparent_type : op.type;
}

std::string ShortType(const std::string& type) {
  const std::size_t open = type.find(" (N");
  const std::size_t close = type.find(')', open);
  return Printable(close == std::string::npos ? type
                                              : type.substr(0, open) + type.substr(close + 1));
}

std::vector<std::string> OperatorLabels(const Summary& summary,
                                        std::span<const OperatorSummary> shown, std::size_t width) {
  constexpr std::size_t kRoomForName = 24;
  const std::size_t widest_type =
      std::clamp<std::size_t>(width - std::min(width, kRoomForName), 8, 21);
  // PyTorch's operators have no names but their types.
  std::size_t type_width = 0;
  if (!std::ranges::all_of(shown, [](const OperatorSummary& op) { return op.type == op.name; })) {
    type_width = Width("type");
    for (const OperatorSummary& op : shown)
      type_width = std::clamp(Width(ShortType(TypeToShow(op))), type_width, widest_type);
  }
  const auto type = [&](const std::string& text) {
    return type_width == 0 ? "" : Padded(ShortType(text), type_width) + " ";
  };
  const bool has_model = summary.linked_share.has_value();
  std::vector<std::string> labels = {type("type") + (has_model ? "model node" : "operator")};
  for (const OperatorSummary& op : shown)
    labels.push_back(type(TypeToShow(op)) + OperatorName(op, summary, width - type("").size()));
  return labels;
}

std::string RenderTable(const Summary& summary, const Breakdown& table, const Style& style) {
  if (table.by == Grouping::kRoofline) return RenderRoofline(summary, table, style);
  const bool device_leads = summary.clock == Clock::kDevice;
  // The time that shares are of comes first, and the other clock's follows the share.
  const auto figures = [&](const std::string& host, const std::string& device,
                           const std::string& share) {
    return fmt::format("{:>7} {:>5} ", device_leads ? device : host, share) +
           (summary.device ? fmt::format("{:>7} ", device_leads ? host : device) : "");
  };
  const auto figures_of = [&](const Group& row) {
    return figures(FormatTime(row.time), FormatTime(row.device), FormatShare(row.share));
  };
  const std::string heading = figures(summary.device ? "host" : "time", "device", "share");
  const std::size_t width = style.width - heading.size() - kBarWidth - 1;
  const std::vector<std::string> labels = LabelsOf(summary, table, width);
  std::string text = style.Dim(heading + ShareBar(0) + " " + labels[0]) + "\n";
  for (std::size_t i = 0; i < table.rows.size(); ++i) {
    const Group& row = table.rows[i];
    const double length = row.share > 0 ? row.share / table.rows.front().share : 0;
    text += figures_of(row) + style.Accent(ShareBar(length)) + " " + labels[i + 1] + "\n";
  }
  if (const Group& others = table.others; others.operators > 0) {
    text += style.Dim(figures_of(others) + ShareBar(0) + " " +
                      FormatCount(others.operators, "more operator")) +
            "\n";
  }
  if (summary.unattributed) {
    const std::string share = device_leads ? "" : FormatShare(summary.unattributed_share);
    text += style.Dim(figures(FormatTime(*summary.unattributed), "", share) + ShareBar(0) +
                      " unattributed") +
            "\n";
  }
  return text;
}

std::string RenderOddBlocks(const Summary& summary, const Style& style) {
  constexpr std::size_t kMost = 2;
  std::string text;
  std::size_t count = 0;
  for (const FoldedLayer& layer : summary.layers) {
    if (!layer.odd || count++ >= kMost) continue;
    const OperatorSummary& op = summary.operators[layer.odd->row];
    text += Row(count == 1 ? "differs" : "",
                {Printable(op.short_label),
                 fmt::format("takes {}, against {} in most blocks",
                             FormatTime(op.TimeOn(summary.clock)), FormatTime(layer.odd->usual))},
                style, 2, " ");
  }
  return text;
}

std::string RenderBrief(const Breakdown& table, const Style& style) {
  std::vector<std::string> items;
  for (const Group& row : table.rows)
    items.push_back(Printable(row.label) + " " + FormatShare(row.share));
  return Row(Heading(table.by), items, style, 2);
}

std::string RenderSweep(std::span<const Summary> summaries, const Style& style) {
  const auto line = [&](auto median, auto p90, auto rate, auto peak, const std::string& inputs) {
    return KeepStart(fmt::format("{:>7} {:>8} {:>7} {:>8}  {}", median, p90, rate, peak, inputs),
                     style.width);
  };
  // The peak of live activations, or the heading of that column.
  const auto live = [&](const Summary* one) -> std::string {
    if (!summaries[0].memory) return "";
    const bool is_known = one != nullptr && one->memory && one->memory->profile.activations;
    return fmt::format("{:>11}  ", one == nullptr ? "activations"
                                   : is_known
                                       ? FormatBytes(one->memory->profile.activations->peak.bytes)
                                       : "-");
  };
  std::string text =
      style.Dim(line("median", "p90", "runs/s", "peak", live(nullptr) + "inputs")) + "\n";
  for (const Summary& summary : summaries) {
    if (!summary.spread || !summary.resources) continue;
    text +=
        line(FormatTime(summary.latency.median.value_or(Nanos(0))),
             summary.spread->p90_is_sure ? FormatTime(summary.latency.p90.value_or(Nanos(0))) : "-",
             FormatNumber(summary.resources->runs_per_second),
             FormatBytes(summary.resources->peak_memory_bytes),
             live(&summary) + DistinctShapes(summaries, summary)) +
        "\n";
  }
  return text;
}

}  // namespace opmeter
