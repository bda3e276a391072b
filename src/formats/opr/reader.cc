#include "formats/opr/reader.h"

#include <fmt/format.h>

#include "formats/content.h"
#include "formats/opr/view.h"

namespace opmeter::opr {
namespace {

using json_document::Text;

std::string_view WayToMoreRoom(const View& view) {
  return view.growth_was_refused ? "make room on the disk and check the process's file limits "
                                   "(ulimit), because the system refused to let the recording grow"
                                 : "record again with a larger --max-file-size (in an app, start "
                                   "the recording with a larger size)";
}

Source SourceOf(const RecordedProcess& process) {
  Source source{.format = "opr", .machine = "unknown"};
  simdjson::dom::parser parser;
  const auto facts = ParseFacts(parser, process.facts);
  if (!facts) return source;
  source.process = Text((*facts)["id"]);
  const std::string_view processor = Text((*facts)["processor"]);
  if (std::int64_t cores = 0; (*facts)["usable_cores"].get(cores) == simdjson::SUCCESS)
    source.machine = fmt::format("{}{}{} cores, {}", processor, processor.empty() ? "" : ", ",
                                 cores, Text((*facts)["architecture"]));
  return source;
}

void WarnOfLosses(const View& view, const RecordedProcess& process,
                  std::vector<Warning>& warnings) {
  if (view.damaged > 0)
    warnings.push_back(
        {"damaged_events", fmt::format("{} records are damaged, and were left out", view.damaged)});
  if (process.dropped > 0) {
    warnings.push_back(
        {"recorder_full",
         fmt::format("{} events were not recorded, because too many threads or events were open at "
                     "once; end every event, or start the recording with a larger size",
                     process.dropped)});
  }
  if (process.unnamed > 0) {
    warnings.push_back({"recorder_full",
                        fmt::format("the recording had no room for the names of {} events, so they "
                                    "are counted as (other names); keep numbers out of tags, or {}",
                                    process.unnamed, WayToMoreRoom(view))});
  }
  wire::Word unplaced = 0;
  for (const Series& series : view.series) unplaced += series.unplaced;
  if (unplaced > 0) {
    warnings.push_back(
        {"recorder_full", fmt::format("the recording had no room for {} runs in its latency "
                                      "histograms, so the percentiles may be wrong; {}",
                                      unplaced, WayToMoreRoom(view))});
  }
}

void WarnOfMerging(const View& view, Profile& profile) {
  const Recorded& recorded = *profile.recorded;
  const auto others = std::ranges::find(recorded.shapes, kOtherShapes, &RecordedShape::name);
  if (recorded.model == wire::kOtherModels) {
    profile.warnings.push_back(
        {"models_merged",
         fmt::format(
             "the recording had no room for some models, so they are merged as (other models); {}",
             WayToMoreRoom(view))});
  } else if (others != recorded.shapes.end()) {
    profile.warnings.push_back(
        {"shapes_merged", fmt::format("the recording had no room for the input shapes of {} runs, "
                                      "so they are merged as {}; {}",
                                      others->runs.total(), kOtherShapes, WayToMoreRoom(view))});
  }
}

}  // namespace

View::View(Contents contents)
    : Contents(std::move(contents)),
      model_paths{"", "(other models)"},
      rows_of_model(models.size()) {
  simdjson::dom::parser parser;
  for (std::size_t i = model_paths.size(); i < models.size(); ++i) {
    const auto facts = ParseFacts(parser, TextOf(models[i].sums.facts));
    const std::string_view path = facts ? Text((*facts)["path"]).substr(0, wire::kLongestName) : "";
    model_paths.push_back(path.empty() ? fmt::format("model {}", i - wire::kOtherModels)
                                       : std::string(path));
  }
  if (const auto facts = ParseFacts(parser, TextOf(header.facts));
      facts && (*facts)["pid"].get(pid) != simdjson::SUCCESS)
    pid = 0;
  for (std::uint32_t i = 0; i < rows.size(); ++i) rows_of_model[rows[i].model].push_back(i);
}

bool Recognises(Input& input) { return Head(input).starts_with(wire::kMagic); }

bool IsKeptInputs(const std::filesystem::directory_entry& entry) {
  std::error_code gone;
  return entry.path().extension() == ".npz" ||
         (entry.path().filename() == "inputs" && entry.is_directory(gone) &&
          (entry.status(gone).permissions() & std::filesystem::perms::all) ==
              std::filesystem::perms::owner_all);
}

Result<std::vector<Profile>> Read(Input& input) {
  OPMETER_ASSIGN(const std::string_view bytes, input.Peek(wire::kMostSize + 1));
  if (bytes.size() > wire::kMostSize) return TooLarge("it is larger than any recording can be");
  return ReadBytes(std::string(bytes));
}

Result<std::vector<Profile>> ReadBytes(std::string bytes) {
  OPMETER_ASSIGN(Contents contents, ReadContents(BytesIn(bytes)));
  LeaveOutOpenRuns(contents);
  const View view(std::move(contents));
  const auto process = std::make_shared<RecordedProcess>(ReadProcess(view));
  process->bytes = std::move(bytes);
  const Source source = SourceOf(*process);
  std::vector<Profile> profiles;
  for (std::uint32_t model = wire::kOtherModels; model < view.models.size(); ++model) {
    if (model != wire::kOtherModels && view.models[model].sums.key == 0) continue;
    Profile profile = ReadModel(view, {process, model}, source);
    WarnOfMerging(view, profile);
    if (model != wire::kOtherModels || !profile.recorded->sessions.empty() ||
        profile.recorded->runs.total() > 0)
      profiles.push_back(std::move(profile));
  }
  if (profiles.empty()) profiles.push_back(ReadModel(view, {process, wire::kNoModel}, source));
  WarnOfLosses(view, *process, profiles[0].warnings);
  return profiles;
}

}  // namespace opmeter::opr
