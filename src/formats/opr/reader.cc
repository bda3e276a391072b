#include "formats/opr/reader.h"

#include <fmt/format.h>

#include "formats/content.h"
#include "formats/opr/view.h"

namespace opmeter::opr {
namespace {

using json_document::Text;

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
         fmt::format("{} events got no record, as too many threads or events were open at once; "
                     "end every event, or give the recording more bytes",
                     process.dropped)});
  }
  if (process.unnamed > 0) {
    warnings.push_back(
        {"recorder_full",
         fmt::format("{} events found no room for their names, and are counted as (other names); "
                     "keep numbers out of tags, or give the recording more bytes",
                     process.unnamed)});
  }
}

}  // namespace

bool Recognises(Input& input) { return Head(input).starts_with(wire::kMagic); }

Result<std::vector<Profile>> Read(Input& input) {
  OPMETER_ASSIGN(const std::string_view bytes, input.Peek(wire::kMostSize + 1));
  if (bytes.size() > wire::kMostSize) return TooLarge("it is larger than any recording");
  return ReadBytes(std::string(bytes));
}

Result<std::vector<Profile>> ReadBytes(std::string bytes) {
  OPMETER_ASSIGN(Contents contents, ReadContents(bytes));
  LeaveOutOpenRuns(contents);
  View view{std::move(contents), {"", "(other models)"}};
  simdjson::dom::parser parser;
  for (std::size_t i = view.model_paths.size(); i < view.models.size(); ++i) {
    const auto facts = ParseFacts(parser, view.TextOf(view.models[i].facts));
    const std::string_view path = facts ? Text((*facts)["path"]).substr(0, wire::kLongestName) : "";
    view.model_paths.push_back(path.empty() ? fmt::format("model {}", i - wire::kOtherModels)
                                            : std::string(path));
  }
  if (const auto facts = ParseFacts(parser, view.TextOf(view.header.facts));
      facts && (*facts)["pid"].get(view.pid) != simdjson::SUCCESS)
    view.pid = 0;
  const auto process = std::make_shared<RecordedProcess>(ReadProcess(view));
  process->bytes = std::move(bytes);
  const Source source = SourceOf(*process);
  std::vector<Profile> profiles;
  for (std::uint32_t model = wire::kOtherModels; model < view.models.size(); ++model) {
    if (model != wire::kOtherModels && view.models[model].key == 0) continue;
    Profile profile = ReadModel(view, {process, model}, source);
    if (model != wire::kOtherModels || !profile.recorded->sessions.empty() ||
        profile.recorded->runs.total() > 0)
      profiles.push_back(std::move(profile));
  }
  if (profiles.empty()) profiles.push_back(ReadModel(view, {process, wire::kNoModel}, source));
  WarnOfLosses(view, *process, profiles[0].warnings);
  return profiles;
}

}  // namespace opmeter::opr
