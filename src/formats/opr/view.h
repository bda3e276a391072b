#pragma once

#include <algorithm>
#include <set>
#include <string>

#include "core/profile/recorded.h"
#include "formats/json_document.h"
#include "formats/opr/contents.h"

namespace opmeter::opr {

// A file's contents, in the profile's units and words.
struct View : Contents {
  explicit View(Contents contents);

  // A damaged file can hold any number.
  static Nanos Bounded(double nanos, Nanos most = kMaxTimestamp) {
    return std::chrono::round<Nanos>(std::clamp<MeanNanos>(MeanNanos(nanos), -most, most));
  }
  MeanNanos Length(wire::Word ticks) const {
    return MeanNanos(static_cast<double>(ticks) * header.nanos_per_tick);
  }
  Nanos Moment(wire::Word ticks) const {
    return Bounded(static_cast<double>(static_cast<std::int64_t>(ticks - header.start_ticks)) *
                   header.nanos_per_tick);
  }

  std::int64_t UnixNanos(Nanos moment, std::int64_t step_ns) const {
    const auto bounded = [](std::int64_t nanos) {
      return std::clamp(Nanos(nanos), -kMaxTimestamp / 2, kMaxTimestamp / 2);
    };
    return std::max(bounded(header.start_unix_ns) + bounded(moment.count()) + bounded(step_ns),
                    Nanos(0))
        .count();
  }

  static bool IsOverflow(const wire::Row& row) { return row.scope == wire::Scope::kOverflow; }
  // Of a run's row.
  static std::optional<Phase> PhaseOf(const wire::Row& row) {
    if (row.type == static_cast<std::uint16_t>(wire::RunPhase::kPrefill)) return Phase::kPrefill;
    if (row.type == static_cast<std::uint16_t>(wire::RunPhase::kDecode)) return Phase::kDecode;
    return std::nullopt;
  }
  std::string NameOf(const wire::Row& row) const {
    if (IsOverflow(row)) return row.kind == wire::Kind::kRun ? kOtherShapes : "(other names)";
    const std::string_view whole = TextOf(row.text);
    const std::string name(whole.substr(0, whole.find('\0')));
    return row.scope == wire::Scope::kClass ? "(like " + name + ")" : name;
  }

  RecordedEvent EventOf(const wire::Record& record) const {
    const wire::Row& row = rows[record.label.row()];
    return {row.kind == wire::Kind::kRun        ? "run"
            : row.kind == wire::Kind::kOperator ? "operator"
                                                : "stage",
            NameOf(row),
            model_paths[row.model],
            row.kind == wire::Kind::kRun ? std::uint16_t{0} : row.type,
            record.label.thread(),
            record.metadata1,
            record.metadata2,
            Moment(record.start),
            Bounded(Length(record.ticks).count(), kMaxDuration),
            pid};
  }

  std::vector<std::string> model_paths;
  std::vector<std::vector<std::uint32_t>> rows_of_model;
  std::int64_t pid = 0;
};

// Null if it is not one whole JSON object.
inline std::optional<json_document::Element> ParseFacts(simdjson::dom::parser& parser,
                                                        std::string_view json) {
  return json.starts_with('{') && json.ends_with('}') ? json_document::ParseObject(parser, json)
                                                      : std::nullopt;
}

// Gives each type the message of its latest error in one of these sessions.
void AddMessages(const View& view, const std::set<std::uint64_t>& sessions, RecordedErrors& errors);

RecordedProcess ReadProcess(const View& view);
// Adds the operators, and their samples by group. `recorded` has its runs.
void AddOperators(const View& view, Recorded& recorded, Profile& profile);
// `recorded` names the model and its process, and `source` has what the process gives.
Profile ReadModel(const View& view, Recorded recorded, Source source);

}  // namespace opmeter::opr
