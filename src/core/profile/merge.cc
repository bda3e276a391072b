#include "core/profile/merge.h"

#include <algorithm>
#include <map>
#include <set>
#include <string_view>
#include <tuple>

#include "core/profile/branches.h"
#include "core/profile/work.h"

namespace opmeter {
namespace {

// The operators of `profile`, outside its subgraphs, that `other` lacks.
std::vector<OpId> OnlyIn(const Profile& profile, const Profile& other) {
  std::multiset<std::tuple<std::string_view, std::string_view, std::string_view>> theirs;
  for (const Operator& op : other.operators) {
    if (op.parent == kNo<OpId>) theirs.emplace(op.name, op.type, op.backend);
  }
  std::vector<OpId> extra;
  for (const OpId id : profile.operators.ids()) {
    const Operator& op = profile.operators[id];
    if (op.parent == kNo<OpId> && theirs.extract({op.name, op.type, op.backend}).empty()) {
      extra.push_back(id);
    }
  }
  return extra;
}

bool IsCoveredBy(const Profile& profile, const Profile& other) {
  const std::vector<OpId> extra = OnlyIn(profile, other);
  return extra.empty() || (profile.source.traits->leaves_out_dead_branches &&
                           SkippedByControlFlow(profile, extra, other));
}

// The first operator's shape stands for the model's input shapes. The shapes of later operators can
// also depend on input values.
std::string_view FirstShape(const Profile& profile) {
  if (profile.spans.empty() || profile.spans.front().shape == kNo<ShapeId>) return "";
  return profile.shapes[profile.spans.front().shape];
}

// Where each of `more`'s rows is in `rows`, which gains those that it lacks. `adapt` sees the
// places found so far, to translate a row's references.
template <typename Id, typename Row>
Table<Id, Id> Join(Table<Id, Row>& rows, const Table<Id, Row>& more, auto key, auto adapt) {
  std::map<decltype(key(Row{})), Id> known;
  for (const Id id : rows.ids()) known.emplace(key(rows[id]), id);
  Table<Id, Id> places;
  for (Row row : more) {
    adapt(row, places);
    const auto found = known.find(key(row));
    places.Add(found != known.end() ? found->second : rows.Add(std::move(row)));
  }
  return places;
}

}  // namespace

bool SameGraph(const Profile& a, const Profile& b) {
  return a.source.format == b.source.format && FirstShape(a) == FirstShape(b) &&
         IsCoveredBy(a, b) && IsCoveredBy(b, a);
}

void AppendRuns(Profile& profile, const Profile& more) {
  const auto as_it_is = [](auto& /*row*/, const auto& /*places*/) {};
  const auto ops = Join(
      profile.operators, more.operators,
      [](const Operator& op) {
        return std::tuple(op.parent, op.branch, op.index, op.name, op.type, op.backend);
      },
      [](Operator& op, const Table<OpId, OpId>& places) {
        if (op.parent != kNo<OpId>) op.parent = places[op.parent];
        if (op.link != Link::kInserted) op.link = Link::kUnknown;
        op.source_nodes.clear();
        op.operands.clear();
      });
  const auto shapes =
      Join(profile.shapes, more.shapes, [](std::string shape) { return shape; }, as_it_is);
  work::OperandsIndex index(profile.operators);
  for (const OpId id : more.operators.ids()) {
    for (Operands operands : more.operators[id].operands) {
      if (operands.shape != kNo<ShapeId>) operands.shape = shapes[operands.shape];
      index.Add(ops[id], std::move(operands));
    }
  }
  const auto tracks =
      Join(profile.tracks, more.tracks, [](const Track& track) { return track.name; }, as_it_is);

  // Each file has its own clock, so the new runs are put just after the old ones.
  Nanos shift{};
  if (!profile.runs.empty() && !more.runs.empty()) {
    Nanos end = profile.runs.back().start + profile.runs.back().duration.value_or(Nanos(0));
    if (!profile.spans.empty()) end = std::max(end, profile.spans.back().end());
    shift = end + Nanos(1) - more.runs.front().start;
  }
  const auto after = []<typename Id>(Id id, std::size_t count) {
    return id == kNo<Id> ? id : static_cast<Id>(static_cast<std::size_t>(id) + count);
  };
  const std::size_t old_spans = profile.spans.size();
  for (Span span : more.spans) {
    span.start += shift;
    span.op = ops[span.op];
    span.track = tracks[span.track];
    span.run = after(span.run, profile.runs.size());
    span.parent = after(span.parent, old_spans);
    if (span.shape != kNo<ShapeId>) span.shape = shapes[span.shape];
    profile.spans.Add(span);
  }
  const auto names = Join(
      profile.kernel_names, more.kernel_names, [](std::string name) { return name; }, as_it_is);
  for (const Kernel& kernel : more.kernels) {
    profile.kernels.push_back({kernel.start + shift, kernel.duration, names[kernel.name],
                               ops[kernel.op], tracks[kernel.track],
                               after(kernel.run, profile.runs.size()),
                               after(kernel.launcher, old_spans)});
  }
  for (StepStat row : more.step_stats) {
    row.run = after(row.run, profile.runs.size());
    profile.step_stats.push_back(std::move(row));
  }
  for (Run run : more.runs) {
    run.start += shift;
    run.track = tracks[run.track];
    profile.runs.Add(run);
  }
  for (const Warning& warning : more.warnings) {
    const auto same = [&](const Warning& old) { return old.message == warning.message; };
    if (std::ranges::none_of(profile.warnings, same)) profile.warnings.push_back(warning);
  }
}

}  // namespace opmeter
