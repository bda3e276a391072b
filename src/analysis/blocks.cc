#include "analysis/blocks.h"

#include <algorithm>
#include <map>

#include "analysis/names.h"
#include "core/profile/statistics.h"
#include "core/tensor/tensor.h"

namespace opmeter {
namespace {

// A block's number stands between separators, as in "layer.3/". A number at the end only counts
// nodes. Exporters repeat a part of the path, as in "/h.3/h.3.attn", so each repeat is replaced.
std::vector<std::string> PatternsOf(std::string_view label) {
  constexpr std::string_view kDigits = "0123456789";
  constexpr std::size_t kMost = 4;
  const auto is_among = [&](std::size_t at, std::string_view marks) {
    return at < label.size() && marks.find(label[at]) != marks.npos;
  };
  std::map<std::string_view, std::vector<std::pair<std::size_t, std::size_t>>> places;
  for (std::size_t at = label.find_first_of(kDigits); at != label.npos;) {
    const std::size_t end = std::min(label.find_first_not_of(kDigits, at), label.size());
    if (at > 1 && is_among(at - 1, "._/") && is_among(end, "./")) {
      const std::size_t word = label.find_last_of("/.;", at - 2) + 1;
      places[label.substr(word, end - word)].emplace_back(at, end);
    }
    at = label.find_first_of(kDigits, end);
  }
  std::vector<std::string> patterns;
  for (const auto& [word, numbers] : places | std::views::take(kMost)) {
    std::string& pattern = patterns.emplace_back();
    std::size_t done = 0;
    for (const auto& [at, end] : numbers) {
      pattern.append(label.substr(done, at - done)).push_back('*');
      done = end;
    }
    pattern += label.substr(done);
  }
  return patterns;
}

bool AreAlike(std::span<const Foldable> rows, const std::vector<std::size_t>& members) {
  std::map<std::string_view, std::size_t> by_shapes;
  for (const std::size_t member : members) ++by_shapes[rows[member].shapes];
  const std::size_t most = std::ranges::max(std::views::values(by_shapes));
  return most > 1 && 2 * most > members.size();
}

std::string ShapesOf(const Operator& op) {
  std::string text;
  if (op.operands.empty()) return text;
  for (const auto* side : {&op.operands[0].inputs, &op.operands[0].outputs}) {
    for (const Operand& operand : *side) text += FormatShape(operand.shape) + " ";
  }
  return text;
}

std::optional<OddBlock> FindOddBlock(const Summary& summary, const std::vector<std::size_t>& rows) {
  constexpr double kFar = 1.5;
  constexpr double kLeastShare = 0.005;
  constexpr Nanos kLeastTime = std::chrono::microseconds(20);
  constexpr std::uint64_t kFewest = 3;
  // In a run or two, a stall would make any block look odd.
  const std::uint64_t runs =
      summary.profiler ? summary.profiler->runs : summary.runs.used.value_or(0);
  if (rows.size() < kFewest || runs < kFewest || summary.Warns("disturbed_profile"))
    return std::nullopt;
  // The time to queue a block's work says nothing of that work.
  if (summary.clock == Clock::kHost && summary.operators[rows[0]].queues_only) return std::nullopt;
  const auto time_of = [&](std::size_t row) {
    return summary.operators[row].TimeOn(summary.clock);
  };
  std::vector<Nanos> times(rows.size());
  std::ranges::transform(rows, times.begin(), time_of);
  const Nanos usual = Median(times);
  const std::size_t row =
      std::ranges::max(rows, {}, [&](std::size_t one) { return abs(time_of(one) - usual); });
  const auto [least, most] = std::minmax({time_of(row), usual});
  if (most < kFar * least || most - least < kLeastTime ||
      summary.ShareOf(most - least, summary.clock) < kLeastShare)
    return std::nullopt;
  return OddBlock{row, usual};
}

}  // namespace

std::vector<Fold> FoldBlocks(std::span<const Foldable> rows) {
  std::map<std::pair<std::string, std::string_view>, std::vector<std::size_t>> by_pattern;
  for (std::size_t row = 0; row < rows.size(); ++row) {
    for (std::string& pattern : PatternsOf(rows[row].label))
      by_pattern[{std::move(pattern), rows[row].type}].push_back(row);
  }
  std::vector<Fold> offers;
  for (auto& [key, members] : by_pattern) offers.push_back({key.first, std::move(members)});
  std::ranges::stable_sort(offers, std::greater(),
                           [](const Fold& one) { return one.members.size(); });
  std::vector<Fold> folds;
  std::vector<bool> is_taken(rows.size());
  for (Fold& offer : offers) {
    std::erase_if(offer.members, [&](std::size_t row) { return is_taken[row]; });
    if (offer.members.empty() || !AreAlike(rows, offer.members)) continue;
    for (const std::size_t row : offer.members) is_taken[row] = true;
    folds.push_back(std::move(offer));
  }
  for (std::size_t row = 0; row < rows.size(); ++row) {
    if (!is_taken[row]) folds.push_back({std::string(rows[row].label), {row}});
  }
  std::ranges::sort(folds, {}, [](const Fold& one) { return one.members[0]; });
  return folds;
}

void AddLayers(const Profile& profile, Summary& summary) {
  std::vector<Foldable> rows;
  for (const OperatorSummary& op : summary.operators)
    rows.push_back({op.label, op.type + " " + op.backend, ShapesOf(profile.operators[op.id])});
  for (Fold& fold : FoldBlocks(rows)) {
    FoldedLayer& layer = summary.layers.emplace_back();
    layer.sum = {.label = std::move(fold.pattern), .operators = fold.members.size()};
    for (const std::size_t row : fold.members) {
      const OperatorSummary& op = summary.operators[row];
      layer.sum.time += op.self;
      layer.sum.device += op.TimeOn(Clock::kDevice);
      layer.sum.share += op.share;
    }
    layer.short_label = fold.members.size() > 1 ? MainPartOf(layer.sum.label)
                                                : summary.operators[fold.members[0]].short_label;
    layer.odd = FindOddBlock(summary, fold.members);
    layer.members = std::move(fold.members);
  }
  std::ranges::stable_sort(summary.layers, std::greater(), [&](const FoldedLayer& layer) {
    return layer.sum.WeightOn(summary.clock);
  });
}

}  // namespace opmeter
