#include "report/generation.h"

#include <fmt/format.h>

#include <array>
#include <map>

#include "report/headline.h"
#include "report/units.h"

namespace opmeter {
namespace {

// Each is empty where it is unknown.
struct PhaseCells {
  std::string time;
  std::string rate;
  std::string attention;
  std::string cache;
  std::string bandwidth;
};

PhaseCells CellsOfPhase(const Summary& summary, const Step& step) {
  const Generation figures = summary.generation.value_or(Generation());
  const auto percent = [](std::optional<double> share) {
    return share ? fmt::format("{:.0f}%", 100 * *share) : "";
  };
  return {summary.latency.mean ? FormatTime(*summary.latency.mean) : "",
          figures.tokens_per_second ? FormatNumber(*figures.tokens_per_second) : "",
          percent(figures.attention_share), step.cache ? FormatBytes(step.cache->bytes) : "",
          step.phase == Phase::kDecode && summary.roofline
              ? percent(summary.roofline->bandwidth_share)
              : ""};
}

std::string WorkOfPhase(const Step& step) {
  if (step.tokens == 0) return "";
  const std::string tokens = FormatCount(step.tokens, "token");
  if (!step.context) return tokens + " in total";
  return step.phase == Phase::kPrefill ? tokens : fmt::format("{} after {}", tokens, *step.context);
}

}  // namespace

std::string PhaseRow(const Summary& summary, const Style& style) {
  const std::optional<Step>& step = summary.source.step;
  if (!step) return "";
  const PhaseCells cells = CellsOfPhase(summary, *step);
  std::vector<std::string> items;
  const auto add = [&](std::string_view before, const std::string& cell, std::string_view after) {
    if (!cell.empty()) items.push_back(fmt::format("{}{}{}", before, cell, after));
  };
  add("", WorkOfPhase(*step), "");
  // A program may take a prompt in several runs.
  if (step->phase == Phase::kPrefill && step->context) add("first token after ", cells.time, "");
  add("", cells.rate, " tokens/s");
  add("attention ", cells.attention, "");
  if (step->phase == Phase::kDecode) add("cache ", cells.cache, "");
  add("at ", cells.bandwidth, " of memory bandwidth");
  return style.Bold(Row(NameOf(step->phase), items, style, 2));
}

std::string RenderContexts(std::span<const Summary> phases, const Style& style) {
  std::map<std::int64_t, std::array<PhaseCells, 2>> by_context;
  for (const Summary& summary : phases) {
    if (const std::optional<Step>& step = summary.source.step; step && step->context)
      by_context[*step->context][static_cast<std::size_t>(step->phase)] =
          CellsOfPhase(summary, *step);
  }
  if (by_context.empty()) return "";
  const auto line = [](const auto&... cells) {
    return fmt::format("{:>7}  {:>11} {:>8} {:>9}  {:>8} {:>9} {:>9} {:>8}",
                       (std::string_view(cells).empty() ? "-" : std::string_view(cells))...);
  };
  std::string text =
      "\n" + style.Dim(fmt::format("{:9}{:─^30}  {:─^37}", "", " prefill ", " decode ")) + "\n" +
      style.Dim(line("context", "first token", "tokens/s", "attention", "tokens/s", "attention",
                     "bandwidth", "cache")) +
      "\n";
  for (const auto& [context, cells] : by_context) {
    const auto& [prefill, decode] = cells;
    text += line(std::to_string(context), prefill.time, prefill.rate, prefill.attention,
                 decode.rate, decode.attention, decode.bandwidth,
                 decode.cache.empty() ? prefill.cache : decode.cache) +
            "\n";
  }
  return text;
}

}  // namespace opmeter
