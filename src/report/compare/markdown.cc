#include <fmt/format.h>

#include <boost/algorithm/string/replace.hpp>

#include "report/compare/words.h"
#include "report/headline.h"
#include "report/python.h"
#include "report/text.h"
#include "report/units.h"

namespace opmeter {
namespace {

// A code fence longer than any run of backticks in the text.
std::string FenceFor(const std::string& text, std::size_t least) {
  std::string fence(least, '`');
  while (text.find(fence) != std::string::npos) fence += '`';
  return fence;
}

// Inside code, nothing is a tag, a link or a mention.
std::string AsCode(std::string_view text) {
  constexpr std::size_t kLongest = 200;
  const std::string shown = KeepEnd(Printable(text), kLongest);
  return fmt::format("{0} {1} {0}", FenceFor(shown, 1), shown);
}

// A table is split into cells before code is seen, and a backslash before a bar undoes the escape
// in some renderers. So "|" is replaced by "¦".
std::string MarkdownCell(std::string_view text) {
  return AsCode(boost::replace_all_copy(std::string(text), "|", "¦"));
}

std::string SideTable(const Comparison& comparison) {
  std::string text = "| | A | B |\n|---|---|---|\n";
  const auto add = [&](const std::string& label, const std::string& a, const std::string& b) {
    text += fmt::format("| {} | {} | {} |\n", label, a, b);
  };
  const auto& [a, b] = comparison.sides;
  const auto files = FileTitles(a.source, b.source);
  add("file", MarkdownCell(files[0]), MarkdownCell(files[1]));
  for (const auto& [what, values] : comparison.changes)
    add(MarkdownCell(what), MarkdownCell(values[0]), MarkdownCell(values[1]));
  for (const auto& [label, values] : FigureRows(comparison)) add(label, values[0], values[1]);
  return text;
}

std::string MarkdownGroups(const Comparison& comparison, const ComparisonView& view) {
  std::string text = "| Change | A | B | Where | Operators |\n|--:|--:|--:|---|---|\n";
  const auto add = [&](const Both<Nanos>& times, bool is_bold, const std::string& where,
                       const std::string& what) {
    text += fmt::format("| {0}{1}{0} | {2} | {3} | {4} | {5} |\n", is_bold ? "**" : "",
                        FormatDelta(times[1] - times[0]), FormatTime(times[0]),
                        FormatTime(times[1]), where, what);
  };
  const ShownGroups shown = ChooseGroups(view.RowsOf(comparison), view.top);
  for (const OperatorGroup* group : shown.rows)
    add(group->times, group->significant == true, MarkdownCell(LabelOf(*group)),
        DescribeGroup(*group, MarkdownCell));
  if (shown.others > 0) add(shown.rest.times, false, FormatCount(shown.others, "more group"), "");
  add(comparison.unattributed, false, "unattributed", "");
  add(comparison.whole, false, fmt::format("total ({})", comparison.basis), "");
  return text;
}

std::string MarkdownAdvice(const QuantisationAdvice& advice) {
  constexpr std::size_t kMost = 10;
  if (advice.exclusions.empty()) return "";
  std::string text = fmt::format("\nExclude these nodes from quantisation to save about {}:\n\n",
                                 FormatTime(advice.gain));
  for (const Exclusion& one : advice.exclusions | std::views::take(kMost))
    text += fmt::format("- {}, {}: {}\n", AsCode(one.nodes.front()), FormatTime(one.gain),
                        Describe(one.cause));
  const std::string list = PythonList(NodesToExclude(advice));
  return text + fmt::format("\n{0}python\nnodes_to_exclude={1}\n{0}\n", FenceFor(list, 3), list);
}

}  // namespace

std::string RenderMarkdown(const Comparison& comparison, const ComparisonView& view) {
  constexpr std::size_t kMostOutputs = 12;
  const std::optional<Step>& step = comparison.sides[0].source.step;
  std::string text =
      fmt::format("### opmeter{}: {}\n\nB over A: {}.\n", step ? ", " + step->Label() : "",
                  Conclusion(comparison), fmt::join(Evidence(comparison), ", "));
  if (view.gate) text += fmt::format("\n**Gate {}.**\n", GateSentence(comparison, *view.gate));
  if (view.memory_gate)
    text += fmt::format("\n**Gate {}.**\n", MemoryGateSentence(comparison, *view.memory_gate));
  text += "\n" + SideTable(comparison);
  if (const std::vector<std::string> mix = DescribeMix(comparison, AsCode); !mix.empty())
    text += fmt::format("\nShapes:\n\n- {}\n", fmt::join(mix, "\n- "));
  if (!comparison.mix || !comparison.groups.empty())
    text += "\n" + MarkdownGroups(comparison, view);
  if (comparison.matched_share) {
    text += fmt::format(
        "\n{} of the time is matched layer by layer. Changes in bold are significant among all "
        "{}.\n",
        FormatShare(*comparison.matched_share),
        FormatCount(view.RowsOf(comparison).size(), "group"));
  }
  if (comparison.outputs) {
    const std::vector<std::string> items = DescribeOutputs(*comparison.outputs, AsCode);
    text += fmt::format("\nOutputs: {}.\n\n", items[0]);
    for (const std::string& item : items | std::views::drop(1) | std::views::take(kMostOutputs))
      text += "- " + item + "\n";
  }
  if (comparison.layer_errors) {
    text += "\n| Lost | SQNR | Time | Layer |\n|--:|--:|--:|---|\n";
    for (const LayerError& layer : *comparison.layer_errors | std::views::take(view.top)) {
      const auto [lost, ratio, time, node] = DescribeLayer(layer);
      text += fmt::format("| {} | {} | {} | {} |\n", lost, ratio, time, MarkdownCell(node));
    }
  }
  if (comparison.advice) text += MarkdownAdvice(*comparison.advice);
  if (!comparison.warnings.empty()) text += "\nWarnings:\n\n";
  for (const Warning& warning : comparison.warnings) {
    const std::string message = Printable(warning.message);
    text += fmt::format("- {0} {1} {0}\n", FenceFor(message, 1), message);
  }
  return text;
}

}  // namespace opmeter
