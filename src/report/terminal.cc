#include "report/terminal.h"

#include <algorithm>
#include <utility>

#include "report/findings.h"
#include "report/generation.h"
#include "report/headline.h"
#include "report/memory.h"
#include "report/recording/render.h"
#include "report/tables.h"

namespace opmeter {
namespace {

bool IsSweep(std::span<const Summary> summaries) {
  return summaries.size() > 1 && std::ranges::all_of(summaries, [&](const Summary& summary) {
           return summary.resources && !summary.generation &&
                  summary.source.file == summaries[0].source.file;
         });
}

std::string RenderOperators(const Summary& summary, const Style& style) {
  std::string text;
  for (const Breakdown& table : summary.tables) {
    text += &table == summary.tables.data() ? RenderTable(summary, table, style) + "\n"
                                            : RenderBrief(table, style);
  }
  if (!summary.tables.empty() && summary.tables[0].by == Grouping::kLayer)
    text += RenderOddBlocks(summary, style);
  return text + RenderPartitions(summary, style) + RenderFootnotes(summary, style);
}

}  // namespace

std::string RenderText(std::span<const Summary> summaries, const Style& style,
                       std::size_t tensors) {
  std::string text;
  bool has_told_of_processes = false;
  const Summary* first_phase = summaries.data();
  for (const Summary& summary : summaries) {
    if (!IsLaterPhase(summary.source)) first_phase = &summary;
    const Recorded* const recorded = summary.recorded.get();
    if (recorded != nullptr && !std::exchange(has_told_of_processes, true))
      text += (text.empty() ? "" : "\n") + RenderProcesses(summaries, style);
    if (recorded != nullptr && recorded->model == 0) continue;
    if (!text.empty()) text += "\n";
    text += RenderHeadline(summary, style);
    if (recorded != nullptr && !summary.generation) text += RenderRecorded(*recorded, style);
    if (summary.memory && tensors > 0) {
      text += "\n" + RenderMemory(*summary.memory, tensors, style);
    } else if (recorded != nullptr && summary.operators.empty()) {
      if (!summary.generation) text += RenderWayToOperators(summary);
    } else if (!summary.resources || summary.profiler || !summary.operators.empty()) {
      text += "\n" + RenderOperators(summary, style);
    }
    text += RenderFindings(summary, {first_phase, &summary}, style);
    if (const Summary* const next = &summary + 1;
        next == std::to_address(summaries.end()) || !IsLaterPhase(next->source))
      text += RenderContexts({first_phase, next}, style);
  }
  if (IsSweep(summaries)) text += "\n" + RenderSweep(summaries, style);
  return text;
}

}  // namespace opmeter
