#include "report/terminal.h"

#include <algorithm>

#include "report/headline.h"
#include "report/tables.h"

namespace opmeter {
namespace {

bool IsSweep(std::span<const Summary> summaries) {
  return summaries.size() > 1 && std::ranges::all_of(summaries, [&](const Summary& summary) {
           return summary.resources && summary.source.file == summaries[0].source.file;
         });
}

}  // namespace

std::string RenderText(std::span<const Summary> summaries, const Style& style) {
  std::string text;
  for (const Summary& summary : summaries) {
    if (!text.empty()) text += "\n";
    text += RenderHeadline(summary, style) + "\n";
    for (const Breakdown& table : summary.tables) {
      text += &table == summary.tables.data() ? RenderTable(summary, table, style) + "\n"
                                              : RenderBrief(table, style);
    }
    text += RenderPartitions(summary, style) + RenderFootnotes(summary, style);
  }
  if (IsSweep(summaries)) text += "\n" + RenderSweep(summaries, style);
  return text;
}

}  // namespace opmeter
