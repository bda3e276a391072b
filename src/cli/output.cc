#include "cli/output.h"

#include <map>

#include "analysis/stat_summary.h"
#include "cli/console.h"
#include "cli/flag_values.h"
#include "formats/opm/opm.h"
#include "profile/recorded.h"
#include "report/json.h"
#include "report/tensorflow_style.h"
#include "report/terminal.h"

namespace opmeter::cli {
namespace {

const std::map<std::string, Grouping>& Groupings() {
  using enum Grouping;
  static const std::map<std::string, Grouping> kNames = {
      {"op", kOperator}, {"type", kType},   {"family", kFamily},    {"backend", kBackend},
      {"scope", kScope}, {"shape", kShape}, {"roofline", kRoofline}};
  return kNames;
}

}  // namespace

void Output::Declare(CLI::App& command) {
  CLI::App& group = StartSection(command, "Output");
  group.add_option("--by", by_, "op, type, family, backend, scope, shape or roofline")
      ->check(CLI::IsMember(Groupings()).description(""))
      ->type_name("WHAT");
  group.add_option("--top", top_, "Rows in the table")
      ->transform(WholeNumber(1, 1'000'000'000))
      ->type_name("N");
  group.add_flag("--json", json_, "Print JSON, with every operator");
  // Only files hold TensorFlow's steps.
  if (command.get_name() == "show") {
    group.add_option("--style", style_, "tensorflow or tensorflow-full")
        ->check(CLI::IsMember({"tensorflow", "tensorflow-full"}).description(""))
        ->excludes("--json", "--by", "--top")
        ->type_name("NAME");
  }
  saved_.Declare(group, "Save the profile");
}

void SavedOutput::Declare(CLI::App& command, const std::string& help) {
  command.add_option("-o,--output", path_, help)->check(NotEmpty())->type_name("FILE.opm");
}

Status SavedOutput::Open(std::span<const std::filesystem::path> sources) {
  if (path_.empty()) return {};
  const std::string flag = "-o " + path_;
  for (const std::filesystem::path& source : sources) {
    if (std::error_code absent; std::filesystem::equivalent(source, path_, absent)) {
      return BadInput("that would overwrite an input; choose another name").WithContext(flag);
    }
  }
  if (std::filesystem::path(path_).extension() != ".opm") {
    return BadInput("a saved profile's name ends in .opm; for JSON, use --json").WithContext(flag);
  }
  OPMETER_ASSIGN(file_, AtomicFile::Create(path_).WithContext(flag));
  return {};
}

std::vector<TableRequest> Output::Tables() const {
  // This leaves the whole report within 24 lines.
  constexpr std::size_t kTableRows = 11;
  if (json_) return {};
  if (!by_.empty()) return {{Groupings().at(by_), top_ > 0 ? top_ : kTableRows}};
  return Overview(top_ > 0 ? top_ : kOverviewRows);
}

Status SavedOutput::Save(std::span<const Profile> profiles) {
  if (!file_) return {};
  AtomicFile file = *std::move(file_);
  file_.reset();
  Status written = opm::Write(profiles, [&](std::string_view bytes) { return file.Write(bytes); });
  return (written.ok() ? file.Commit() : std::move(written)).WithContext("-o " + path_);
}

Status Output::WriteStyled(std::span<const Profile> profiles, std::optional<std::uint64_t> warmup) {
  OPMETER_ASSIGN(const StatSummary summary, SummariseSteps(profiles));
  Status saved = saved_.Save(profiles);
  OPMETER_TRY(Print(style_ == "tensorflow" ? RenderTensorFlowSummary(summary)
                                           : RenderTensorFlowFull(summary)));
  for (const Warning& warning : summary.warnings) PrintNotice("warning", warning.message);
  if (warmup.value_or(0) > 0) {
    PrintNotice("warning", "--style uses every run, as TensorFlow does, so --warmup was ignored");
  }
  return saved;
}

Status Output::Write(std::vector<Profile> profiles, std::optional<std::uint64_t> warmup) {
  if (!style_.empty()) return WriteStyled(profiles, warmup);
  // Recordings are saved as they are, and shown merged.
  const bool has_recordings =
      std::ranges::any_of(profiles, [](const Profile& one) { return one.recorded != nullptr; });
  const std::vector<Profile> merged =
      has_recordings ? MergeRecordings(profiles) : std::vector<Profile>();
  OPMETER_ASSIGN(const std::vector<Summary> summaries,
                 SummariseEach(has_recordings ? merged : profiles, {warmup, Tables()}));
  // Saved first, as a closed pipe ends the program. If that fails the figures are still printed.
  Status saved = saved_.Save(profiles);
  OPMETER_TRY(
      Print(json_ ? RenderJson(summaries, always_array_) : RenderText(summaries, StdoutStyle())));
  PrintWarnings(summaries);
  return saved;
}

void PrintWarnings(std::span<const Summary> summaries) {
  for (const Summary& summary : summaries) {
    const std::string& file = summary.recorded ? summary.source.model : summary.source.file;
    for (const Warning& warning : summary.warnings)
      PrintNotice("warning",
                  (summaries.size() > 1 && !file.empty() ? file + ": " : "") + warning.message);
  }
}

}  // namespace opmeter::cli
