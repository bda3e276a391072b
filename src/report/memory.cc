#include "report/memory.h"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>

#include "report/headline.h"
#include "report/text.h"
#include "report/units.h"

namespace opmeter {
namespace {

std::string SignedBytes(std::int64_t bytes) {
  return (bytes < 0 ? "-" : "") + FormatBytes(static_cast<std::uint64_t>(std::abs(bytes)));
}

std::string PartsTable(const MemorySummary& memory, const Style& style) {
  const auto share_of = [&](auto bytes) {
    return static_cast<double>(bytes) / std::max(static_cast<double>(memory.profile.run_peak), 1.0);
  };
  const auto line = [](auto bytes, auto share, auto how, auto label) {
    return fmt::format("{:>8} {:>5} {:<8} {}", bytes, share, how, label);
  };
  std::string text = style.Dim(line("memory", "share", "found", "part")) + "\n";
  for (const MemoryPart& part : memory.parts) {
    text += line(FormatBytes(part.bytes), FormatShare(share_of(part.bytes)),
                 part.is_measured ? "measured" : "derived", part.label) +
            "\n";
  }
  return text +
         style.Dim(line(
             SignedBytes(memory.unexplained), FormatShare(share_of(std::abs(memory.unexplained))),
             "", memory.unexplained < 0 ? "counted twice, or not resident" : "unexplained")) +
         "\n" +
         line(FormatBytes(memory.profile.run_peak), "", "measured",
              fmt::format("the peak while it runs; while it loads, {}",
                          FormatBytes(memory.profile.load_peak))) +
         "\n";
}

// What the file, the system and the runtime's allocator say of the same amounts.
std::string Checks(const MemoryProfile& memory, const Style& style) {
  std::vector<std::string> checks = {
      fmt::format("the model's files hold {} of weights", FormatBytes(memory.weights))};
  if (memory.activations) {
    checks.push_back(fmt::format("with no slack, a run and its inputs took {}",
                                 FormatBytes(memory.needed_by_runs)));
  }
  if (memory.arena_in_use) {
    checks.push_back(fmt::format("the runtime counted at most {} in use in its arena",
                                 FormatBytes(*memory.arena_in_use)));
  }
  return style.Dim(Row("checks", checks, style, checks.size()));
}

std::string TensorsTable(const Activations& activations, std::size_t top, const Style& style) {
  const std::string heading =
      fmt::format("activations peak at {} in ", FormatBytes(activations.peak.bytes));
  const std::string& node = activations.peak.node;
  std::string text = style.Bold(heading + KeepEnd(Printable(node.empty() ? "the inputs" : node),
                                                  style.width - Width(heading))) +
                     "\n";
  const auto shown = activations.live_at_peak | std::views::take(top);
  std::size_t widest = 0;
  for (const LiveTensor& one : shown) widest = std::max(widest, Width(Printable(one.shape)));
  for (const LiveTensor& one : shown) {
    const std::string start =
        fmt::format("{:>8} {} ", FormatBytes(one.bytes),
                    Padded(Printable(one.shape), std::min(widest, style.width / 3)));
    text += start + KeepEnd(Printable(one.tensor), style.width - Width(start)) + "\n";
  }
  std::uint64_t rest = 0;
  for (const LiveTensor& one : activations.live_at_peak | std::views::drop(std::ssize(shown)))
    rest += one.bytes;
  if (rest == 0) return text;
  return text +
         style.Dim(fmt::format(
             "{:>8} {}", FormatBytes(rest),
             FormatCount(activations.live_at_peak.size() - shown.size(), "more tensor"))) +
         "\n";
}

}  // namespace

std::string FormatByteChange(const Both<std::uint64_t>& bytes) {
  return (bytes[1] > bytes[0] ? "+" : "") +
         SignedBytes(static_cast<std::int64_t>(bytes[1] - bytes[0]));
}

std::string RenderMemory(const MemorySummary& memory, std::size_t top, const Style& style) {
  const std::optional<Activations>& activations = memory.profile.activations;
  return PartsTable(memory, style) + Checks(memory.profile, style) +
         (activations ? "\n" + TensorsTable(*activations, top, style) : "");
}

std::string RenderMemory(const MemoryChange& change, std::size_t top, const Style& style) {
  const auto line = [&](const Both<std::uint64_t>& bytes, std::string_view label) {
    const std::string figures = fmt::format("{:>9} {:>8} {:>8} ", FormatByteChange(bytes),
                                            FormatBytes(bytes[0]), FormatBytes(bytes[1]));
    return figures + KeepEnd(Printable(label), style.width - Width(figures)) + "\n";
  };
  const auto heading = [&](std::string_view label) {
    return style.Dim(fmt::format("{:>9} {:>8} {:>8} {}", "change", "A", "B", label)) + "\n";
  };
  const auto& [a, b] = change.sides;
  std::string text = heading("memory");
  for (const MemoryPart& part : a.parts) {
    if (const MemoryPart* const other = b.Find(part.name))
      text += line({part.bytes, other->bytes}, part.label);
  }
  text += line({a.profile.run_peak, b.profile.run_peak}, "the peak while it runs") +
          line({a.profile.load_peak, b.profile.load_peak}, "the peak while it loads") + "\n";
  if (change.tensors.empty()) return text;
  text += heading("tensors that are live at each side's peak");
  for (const TensorChange& one : change.tensors | std::views::take(top))
    text += line(one.bytes, one.tensor);
  return text + "\n";
}

Json ToJson(const MemorySummary& memory) {
  const MemoryProfile& profile = memory.profile;
  const Activations activations = profile.activations.value_or(Activations());
  return {{"peak_bytes", std::max(profile.load_peak, profile.run_peak)},
          {"peak_stage", profile.load_peak > profile.run_peak ? "load" : "run"},
          {"load_peak_bytes", profile.load_peak},
          {"run_peak_bytes", profile.run_peak},
          {"parts", ListOf(memory.parts,
                           [](const MemoryPart& part) -> Json {
                             return {{"name", part.name},
                                     {"label", part.label},
                                     {"bytes", part.bytes},
                                     {"measured", part.is_measured}};
                           })},
          {"unexplained_bytes", memory.unexplained},
          {"weights_bytes", profile.weights},
          {"needed_by_runs_bytes", profile.needed_by_runs},
          {"arena_in_use_bytes", OrNull(profile.arena_in_use)},
          {"peak_activation_bytes", profile.activations ? Json(activations.peak.bytes) : Json()},
          {"peak_at", OrNull(activations.peak.node)},
          {"live_at_peak", ListOf(activations.live_at_peak,
                                  [](const LiveTensor& one) -> Json {
                                    return {{"tensor", one.tensor},
                                            {"node", one.node},
                                            {"bytes", one.bytes},
                                            {"shape", one.shape}};
                                  })},
          {"over_run", ListOf(activations.over_run, [](const LiveBytes& one) -> Json {
             return {{"node", one.node}, {"bytes", one.bytes}};
           })}};
}

Json ToJson(const MemoryChange& change) {
  return {{"a", ToJson(change.sides[0])},
          {"b", ToJson(change.sides[1])},
          {"tensors", ListOf(change.tensors, [](const TensorChange& one) -> Json {
             return {{"tensor", one.tensor}, {"a_bytes", one.bytes[0]}, {"b_bytes", one.bytes[1]}};
           })}};
}

}  // namespace opmeter
