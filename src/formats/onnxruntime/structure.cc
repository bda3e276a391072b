#include "formats/onnxruntime/structure.h"

#include <algorithm>
#include <boost/container_hash/hash.hpp>
#include <map>
#include <string_view>
#include <tuple>
#include <unordered_map>

namespace opmeter::onnxruntime {
namespace {

// For each call of an If, a hash of the operators that it held. It is the same in any file.
std::unordered_map<SpanId, std::size_t> BranchHashes(const Profile& profile) {
  std::unordered_map<SpanId, std::size_t> hashes;
  for (const Span& span : profile.spans) {
    if (span.parent == kNo<SpanId>) continue;
    if (profile.operators[profile.spans[span.parent].op].type != "If") continue;
    const Operator& op = profile.operators[span.op];
    // Added, since calls within one microsecond have no order.
    hashes[span.parent] += boost::hash_value(std::tie(op.name, op.type));
  }
  return hashes;
}

// Shapes are recorded for tensors only.
bool MayGiveNoTensor(std::string_view type) {
  return type == "ZipMap" || type == "Identity" || type == "If" || type == "Loop" ||
         type.find("Sequence") != std::string_view::npos || type.starts_with("Optional");
}

}  // namespace

void SeparateSubgraphs(Profile& profile) {
  const std::unordered_map<SpanId, std::size_t> hashes = BranchHashes(profile);
  Table<OpId, Operator> operators;
  Table<OpId, OpId> top_level(profile.operators.size(), kNo<OpId>);
  std::map<std::tuple<OpId, OpId, std::uint32_t>, OpId> nested;
  for (Span& span : profile.spans) {
    OpId parent = kNo<OpId>;
    std::uint32_t branch = 0;
    OpId* place = &top_level[span.op];
    if (span.parent != kNo<SpanId>) {
      parent = profile.spans[span.parent].op;  // Already renumbered.
      const auto hash = hashes.find(span.parent);
      if (hash != hashes.end()) branch = static_cast<std::uint32_t>(hash->second);
      place = &nested.try_emplace({span.op, parent, branch}, kNo<OpId>).first->second;
    }
    if (*place == kNo<OpId>) {
      *place = operators.Add(profile.operators[span.op]);
      operators.back().parent = parent;
      operators.back().branch = branch;
    }
    span.op = *place;
  }
  profile.operators = std::move(operators);
}

void MarkFailedRuns(Profile& profile, const std::set<std::pair<TrackId, Nanos>>& without_output,
                    bool lost_events) {
  struct Facts {
    std::size_t calls = 0;
    const Span* last = nullptr;
  };
  Table<RunId, Facts> runs(profile.runs.size());
  Table<OpId, std::uint8_t> gives_tensor(profile.operators.size());
  for (const Span& span : profile.spans) {
    if (span.parent != kNo<SpanId>) continue;
    Facts& run = runs[span.run];
    ++run.calls;
    if (run.last == nullptr || span.start >= run.last->start) run.last = &span;
    if (!without_output.contains({span.track, span.start})) gives_tensor[span.op] = 1;
  }

  // A damaged run can have too many calls as well as too few, if it lost the If that held them.
  std::map<std::size_t, std::size_t> runs_by_calls;
  for (const Facts& run : runs) ++runs_by_calls[run.calls];
  const auto rank = [&](const auto& entry) {
    return std::pair(lost_events ? entry.second : 0, entry.first);
  };
  const std::size_t whole = std::ranges::max_element(runs_by_calls, {}, rank)->first;
  for (const RunId id : runs.ids()) {
    const Span* last = runs[id].last;
    profile.runs[id].failed =
        runs[id].calls != whole ||
        (last != nullptr && without_output.contains({last->track, last->start}) &&
         (gives_tensor[last->op] != 0 || !MayGiveNoTensor(profile.operators[last->op].type)));
  }
}

}  // namespace opmeter::onnxruntime
