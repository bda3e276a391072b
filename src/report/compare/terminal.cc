#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "report/compare/words.h"
#include "report/headline.h"
#include "report/memory.h"
#include "report/python.h"
#include "report/text.h"
#include "report/units.h"

namespace opmeter {
namespace {

std::string Headline(const Comparison& comparison, const ComparisonView& view, const Style& style) {
  std::string text;
  Style narrower = style;
  narrower.width -= 3;
  const auto files = FileTitles(comparison.sides[0].source, comparison.sides[1].source);
  const Source& source = comparison.sides[0].source;
  if (!IsLaterPhase(source)) {
    text += "A  " + Title(files[0], source, narrower) + "B  " +
            Title(files[1], comparison.sides[1].source, narrower);
    const Source& other = comparison.sides[1].source;
    text += source.target == other.target
                ? MachineRow(source, style)
                : MachineRow(source, style, "A on") + MachineRow(other, style, "B on");
  }
  text += source.step ? (IsLaterPhase(source) ? "" : "\n") +
                            style.Bold(Row("phase", {source.step->Label()}, style))
                      : InputRows(source, style) + "\n";
  text += style.Bold(Row("verdict", {Conclusion(comparison)}, style)) +
          Row("B over A", Evidence(comparison), style, 2);
  if (view.gate) text += style.Bold(Row("gate", {GateSentence(comparison, *view.gate)}, style));
  if (view.memory_gate)
    text += style.Bold(Row("gate", {MemoryGateSentence(comparison, *view.memory_gate)}, style));
  std::vector<std::string> changes;
  const auto shown = [](const std::string& value) { return value.empty() ? "default" : value; };
  for (const auto& [what, values] : comparison.changes)
    changes.push_back(
        Printable(fmt::format("{} {} → {}", what, shown(values[0]), shown(values[1]))));
  if (!changes.empty()) text += Row("changed", changes, style, 4);
  const std::vector<std::string> figures = DescribeFigures(comparison);
  if (!figures.empty()) text += Row("A → B", figures, style, 3);
  std::string_view label = "shapes";
  for (const std::string& line : DescribeMix(comparison, Printable))
    text += Row(std::exchange(label, ""), {line}, style);
  if (comparison.outputs)
    text += Row("outputs", DescribeOutputs(*comparison.outputs, Printable), style, 4);
  return text;
}

std::string GroupTable(const Comparison& comparison, const ComparisonView& view,
                       const Style& style) {
  const auto figures = [](const Both<Nanos>& times, char mark) {
    return fmt::format("{:>8}{} {:>7} {:>7} ", FormatDelta(times[1] - times[0]), mark,
                       FormatTime(times[0]), FormatTime(times[1]));
  };
  const std::string indent(Width(figures({}, ' ')), ' ');
  const std::size_t width = style.width - indent.size();
  std::string text =
      style.Dim(fmt::format("{:>8}  {:>7} {:>7} operators", "change", "A", "B")) + "\n";
  const ShownGroups shown = ChooseGroups(view.RowsOf(comparison), view.top);
  for (const OperatorGroup* group : shown.rows) {
    const std::string label = KeepEnd(Printable(LabelOf(*group)), width);
    const std::string what = DescribeGroup(*group, Printable);
    text += figures(group->times, group->significant == true ? '*' : ' ') + label;
    if (Width(label) + 2 + Width(what) <= width) {
      text += "  " + style.Dim(what);
    } else {
      const std::string below = KeepStart(what, style.width - 2);
      text += "\n" + indent.substr(0, style.width - Width(below)) + style.Dim(below);
    }
    text += "\n";
  }
  if (shown.others > 0)
    text +=
        style.Dim(figures(shown.rest.times, ' ') + FormatCount(shown.others, "more group")) + "\n";
  if (comparison.basis == "median" || comparison.basis == "mean")
    text += style.Dim(figures(comparison.unattributed, ' ') + "unattributed") + "\n";
  return text + figures(comparison.whole, ' ') + fmt::format("total ({})\n", comparison.basis);
}

std::string LayerTable(const std::vector<LayerError>& layers, std::size_t top, const Style& style) {
  const auto line = [&](const std::array<std::string, 4>& cells) {
    const std::string figures = fmt::format("{:>8} {:>8} {:>8} ", cells[0], cells[1], cells[2]);
    return figures + KeepEnd(Printable(cells[3]), style.width - Width(figures)) + "\n";
  };
  std::string text = style.Dim(line({"lost", "SQNR", "time", "layer"}));
  for (const LayerError& layer : layers | std::views::take(top)) text += line(DescribeLayer(layer));
  if (layers.size() > top)
    text += style.Dim(line({"", "", "", FormatCount(layers.size() - top, "more layer")}));
  return text + "\n";
}

std::string Advice(const QuantisationAdvice& advice, const Style& style) {
  if (advice.exclusions.empty())
    return Row("quantise", {"quantisation made no node slower"}, style);
  std::string text = Row("quantise",
                         {fmt::format("exclude the nodes below from quantisation to save about {}",
                                      FormatTime(advice.gain))},
                         style);
  std::map<QuantisationCause, std::pair<std::size_t, Nanos>> causes;
  for (const Exclusion& exclusion : advice.exclusions) {
    causes[exclusion.cause].first += 1;
    causes[exclusion.cause].second += exclusion.gain;
  }
  for (const auto& [cause, sum] : causes)
    text += Row("",
                {fmt::format("{} in {}: {}", FormatTime(sum.second),
                             FormatCount(sum.first, "layer"), Describe(cause))},
                style);
  // On one line however long, so that it can be pasted.
  return text + "nodes_to_exclude=" + PythonList(NodesToExclude(advice)) + "\n";
}

}  // namespace

std::string RenderText(const Comparison& comparison, const ComparisonView& view,
                       const Style& style) {
  std::string text = Headline(comparison, view, style);
  if (comparison.mix && comparison.groups.empty()) return text;
  text += "\n" + GroupTable(comparison, view, style) + "\n";
  if (comparison.memory) text += RenderMemory(*comparison.memory, view.top, style);
  if (comparison.layer_errors) text += LayerTable(*comparison.layer_errors, view.top, style);
  if (comparison.advice) text += Advice(*comparison.advice, style);
  std::vector<std::string> notes;
  if (comparison.matched_share)
    notes.push_back(FormatShare(*comparison.matched_share) +
                    " of the time is matched layer by layer");
  if (const std::vector<OperatorGroup>& rows = view.RowsOf(comparison);
      !rows.empty() && rows[0].significant) {
    const bool any = std::ranges::count(rows, true, &OperatorGroup::significant) > 0;
    notes.push_back(fmt::format("{} among all {}",
                                any ? "* significant" : "no change is significant",
                                FormatCount(rows.size(), "group")));
  }
  // Only a side that opmeter measured has a CPU time.
  if (comparison.sides[0].cpu_per_run &&
      std::ranges::any_of(comparison.groups, &OperatorGroup::has_queueing))
    notes.emplace_back(kLatencyHasCopies);
  return notes.empty() ? text : text + style.Dim(Row("note", notes, style, 3));
}

}  // namespace opmeter
