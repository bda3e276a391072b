#include "report/findings.h"

#include <fmt/format.h>

#include <algorithm>

#include "report/headline.h"
#include "report/text.h"
#include "report/units.h"

namespace opmeter {
namespace {

constexpr std::size_t kFindingIndent = 14;

std::string Indented(std::string_view label, const std::string& text, const Style& style) {
  return Paragraph(fmt::format("{:>{}} ", label, kFindingIndent - 1), text, style.width, SIZE_MAX);
}

std::string StakeOf(const Finding& finding) {
  if (!finding.at_stake) return "-     -";
  return fmt::format("{:>7} {:>5}", FormatTime(*finding.at_stake), FormatShare(finding.share));
}

// Wraps a command so that it can be pasted: no word is cut, and a flag stays beside its value.
std::string Command(const std::vector<std::string>& words, const Style& style) {
  std::string text;
  std::string line(kFindingIndent - 1, ' ');
  for (std::size_t i = 0; i < words.size(); ++i) {
    std::string item = ShellWord(words[i]);
    if (item.starts_with('-') && i + 1 < words.size()) item += " " + ShellWord(words[++i]);
    item = " " + Printable(item);
    if (i > 0 && Width(line + item + " \\") > style.width)
      text +=
          style.Accent(std::exchange(line, std::string(kFindingIndent + 1, ' ')) + " \\") + "\n";
    line += item;
  }
  return text + style.Accent(line) + "\n";
}

}  // namespace

std::string RenderFindings(const Summary& summary, std::span<const Summary> earlier,
                           const Style& style) {
  constexpr std::size_t kMost = 3;
  std::vector<Finding> fresh = summary.findings;
  for (const Summary& phase : earlier) {
    std::erase_if(fresh, [&](const Finding& one) {
      return std::ranges::count(phase.findings, one.message, &Finding::message) > 0;
    });
  }
  const std::span<const Finding> all = fresh;
  if (all.empty()) return "";
  std::string text =
      "\n" + style.Dim(" saving share finding (each saving is an upper bound, per run)") + "\n";
  for (const Finding& finding : all.first(std::min(all.size(), kMost))) {
    text += Indented(StakeOf(finding), finding.message + ".", style) +
            style.Dim(Indented("→", finding.next_step, style));
    if (!finding.command.empty()) text += Command(finding.command, style);
  }
  if (all.size() <= kMost) return text;
  for (const Finding& finding : all.subspan(kMost)) {
    const std::string line =
        fmt::format("{:>{}} {}.", StakeOf(finding), kFindingIndent - 1, Printable(finding.message));
    text += KeepStart(line, style.width) + "\n";
  }
  return text + style.Dim(Indented("→",
                                   fmt::format("--html and --json give the last {} in full.",
                                               FormatCount(all.size() - kMost, "finding")),
                                   style));
}

}  // namespace opmeter
