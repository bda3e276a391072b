#include "cli/output.h"

#include <fstream>
#include <map>
#include <set>

#include "cli/console.h"
#include "cli/flag_values.h"
#include "core/profile/recorded.h"
#include "formats/opm/opm.h"
#include "report/html/html.h"
#include "report/json.h"
#include "report/terminal.h"
#include "runtimes/driver.h"
#include "runtimes/saved_links.h"

namespace opmeter::cli {
namespace {

const std::map<std::string, Grouping>& Groupings() {
  using enum Grouping;
  static const std::map<std::string, Grouping> kNames = {
      {"op", kOperator}, {"type", kType},   {"family", kFamily},     {"backend", kBackend},
      {"scope", kScope}, {"shape", kShape}, {"roofline", kRoofline}, {"layer", kLayer}};
  return kNames;
}

bool IsAmong(const std::filesystem::path& path, std::span<const std::filesystem::path> others) {
  return std::ranges::any_of(others, [&](const std::filesystem::path& other) {
    std::error_code absent;
    return std::filesystem::equivalent(other, path, absent);
  });
}

// Profiles are known by their content, so any file in a folder may be one, unless it is a page.
bool IsReadFromFolder(const std::filesystem::path& path,
                      std::span<const std::filesystem::path> sources) {
  char first = '<';
  if (std::error_code absent; is_regular_file(path, absent)) std::ifstream(path) >> first;
  for (auto folder = path; first != '<' && folder.has_relative_path();) {
    folder = folder.parent_path();
    if (IsAmong(folder, sources)) return true;
  }
  return false;
}

// Renders the HTML report, dropping detail until the file is small enough to send and quick to
// open.
std::string RenderPage(std::span<const Profile> profiles, PageContent content) {
  constexpr double kMostBytes = 2.8e6;
  constexpr std::size_t kMostProfiles = 64;
  constexpr std::size_t kFewestRows = 8;
  std::size_t shown = std::min(profiles.size(), kMostProfiles);
  for (std::size_t rows = 2000;;) {
    std::vector<Detail> details;
    for (std::size_t i = 0; i < shown; ++i)
      details.push_back(DetailOf(profiles[i], content.summaries[i], rows));
    content.details = details;
    content.most_groups = rows;
    std::string page = RenderHtml(content);
    const double room = kMostBytes / static_cast<double>(page.size());
    if (room >= 1 || (rows == kFewestRows && shown <= 1)) return page;
    if (rows == kFewestRows) shown /= 2;
    rows = std::max(kFewestRows, static_cast<std::size_t>(static_cast<double>(rows) * room * 0.8));
  }
}

}  // namespace

void Output::Declare(CLI::App& command) {
  CLI::App& group = StartSection(command, "Output");
  group
      .add_option(
          "--by", by_,
          "Print one table instead of the overview. layer folds repeated blocks, and op lists each "
          "operator. type, family, backend, scope and shape group the operators. roofline compares "
          "them with the machine's peak rates. memory splits the peak memory into parts")
      ->check((CLI::IsMember(Groupings()) | CLI::IsMember({"memory"})).description(""))
      ->type_name("WHAT");
  group
      .add_option("--top", top_,
                  "The number of rows in the table (default: 8 in the overview; with --by, 11, or "
                  "all for layer and 5 for memory)")
      ->transform(WholeNumber(1, 1'000'000'000))
      ->type_name("N");
  group.add_flag("--json", json_, "Print JSON instead of text, with every operator");
  CLI::Option* html = html_.Declare(group);
  // A runtime's own tables need data that only its profile files hold.
  if (command.get_name() == "show") {
    std::map<std::string, const OwnTable*> tables;
    for (const Driver* driver : Drivers()) {
      for (const OwnTable& table : driver->tables) tables.emplace(table.name, &table);
    }
    group
        .add_option_function<std::string>(
            "--style", [this, tables](const std::string& name) { style_ = tables.at(name); },
            fmt::format("Print the table of a runtime's own tool instead of opmeter's report: {}",
                        fmt::join(std::views::keys(tables), " or ")))
        ->check(CLI::IsMember(tables).description(""))
        ->excludes("--json", "--by", "--top")
        ->excludes(html)
        ->type_name("NAME");
  }
  saved_.Declare(group, "Also save the profile, for `opmeter show` or `opmeter compare`");
}

void SavedOutput::Declare(CLI::App& command, const std::string& help) {
  command.add_option("-o,--output", path_, help)->check(NotEmpty())->type_name("FILE.opm");
}

Status SavedOutput::Open(std::span<const std::filesystem::path> sources) {
  if (path_.empty()) return {};
  const std::string flag = "-o " + path_;
  if (IsAmong(path_, sources))
    return BadInput("that would overwrite an input; choose another name").WithContext(flag);
  if (std::filesystem::path(path_).extension() != ".opm") {
    return BadInput("a saved profile's name must end in .opm; for JSON, use --json")
        .WithContext(flag);
  }
  OPMETER_ASSIGN(file_, AtomicFile::Create(path_).WithContext(flag));
  return {};
}

CLI::Option* HtmlOutput::Declare(CLI::App& command) {
  return command
      .add_option("--html", path_, "Also write the report as one HTML file that opens offline")
      ->check(NotEmpty())
      ->type_name("FILE.html");
}

Status HtmlOutput::Open(std::span<const std::filesystem::path> sources) {
  if (path_.empty()) return {};
  const std::string flag = "--html " + path_;
  std::error_code error;
  std::filesystem::path target = std::filesystem::weakly_canonical(path_, error);
  if (error) target = path_;
  if (IsAmong(target, sources) || IsReadFromFolder(target, sources))
    return BadInput("that would overwrite an input; choose another name").WithContext(flag);
  // It also keeps `--html a.json b.json` from replacing a profile.
  if (target.extension() != ".html" && target.extension() != ".htm")
    return BadInput("an HTML report's name must end in .html").WithContext(flag);
  OPMETER_ASSIGN(file_, AtomicFile::Create(path_).WithContext(flag));
  return {};
}

Status HtmlOutput::Save(std::span<const Profile> profiles, PageContent content) {
  if (!file_) return {};
  AtomicFile file = *std::move(file_);
  file_.reset();
  Status written = file.Write(RenderPage(profiles, content));
  return (written.ok() ? file.Commit() : std::move(written)).WithContext("--html " + path_);
}

Status Output::Open(std::span<const std::filesystem::path> sources) {
  OPMETER_TRY(saved_.Open(sources));
  return html_.Open(sources);
}

std::vector<TableRequest> Output::Tables() const {
  // This leaves the whole report within 24 lines.
  constexpr std::size_t kTableRows = 11;
  if (json_ || shows_memory()) return {};
  if (by_ == "layer") return {{Grouping::kLayer, top_ > 0 ? top_ : SIZE_MAX}};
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
  std::vector<Warning> warnings;
  OPMETER_ASSIGN(const std::string text, style_->render(profiles, warnings));
  Status saved = saved_.Save(profiles);
  OPMETER_TRY(Print(text));
  for (const Warning& warning : warnings) PrintNotice("warning", warning.message);
  if (warmup.value_or(0) > 0) PrintNotice("warning", style_->if_warmup_is_given);
  return saved;
}

Status Output::Write(std::vector<Profile> profiles, std::optional<std::uint64_t> warmup) {
  if (style_ != nullptr) return WriteStyled(profiles, warmup);
  constexpr std::size_t kTensorRows = 5;
  const auto has_memory = [](const Profile& one) {
    return one.measurement && one.measurement->memory;
  };
  if (shows_memory() && std::ranges::none_of(profiles, has_memory)) {
    // After `run`, that command's own error says why memory was not measured.
    if (!profiles.empty() && !profiles[0].source.file.empty())
      return BadInput(
          "--by memory: this profile has no memory breakdown; measure the model with `opmeter run "
          "MODEL --by memory`");
    by_.clear();
  }
  // Recordings are saved as they are, and shown merged.
  const bool has_recordings = std::ranges::any_of(profiles, &Profile::is_recording);
  // A saved file keeps the links, since the model may be gone when the file is opened.
  if (saved_.is_wanted()) LinkRecordedModels(profiles);
  std::vector<Profile> merged = has_recordings ? MergeRecordings(profiles) : std::vector<Profile>();
  LinkRecordedModels(merged);
  merged = WithPhases(std::move(merged));
  OPMETER_ASSIGN(const std::vector<Summary> summaries,
                 SummariseEach(has_recordings ? merged : profiles, {warmup, Tables()}));
  // Saved first, as a closed pipe ends the program. If that fails the figures are still printed.
  Status saved = saved_.Save(profiles);
  Status reported = html_.Save(has_recordings ? merged : profiles, {summaries});
  OPMETER_TRY(Print(json_ ? RenderJson(summaries, always_array_)
                          : RenderText(summaries, StdoutStyle(),
                                       !shows_memory() ? 0
                                       : top_ > 0      ? top_
                                                       : kTensorRows)));
  PrintWarnings(summaries);
  OPMETER_TRY(std::move(saved));
  return reported;
}

void PrintWarnings(std::span<const WarnedOf> results) {
  // The sizes of a sweep have no names, and would each repeat a warning about the model.
  std::set<std::string> printed;
  for (auto first = results.begin(); first != results.end();) {
    const std::span phases(first, std::find_if(first + 1, results.end(), [](const WarnedOf& one) {
                             return !IsLaterPhase(one.source);
                           }));
    const std::string file =
        phases.size() == results.size() || first->file.empty() ? "" : first->file + ": ";
    const auto count_phases_with = [&](const Warning& warning, std::span<const WarnedOf> some) {
      return std::ranges::count_if(some, [&](const WarnedOf& one) {
        return std::ranges::count(one.warnings, warning.message, &Warning::message) > 0;
      });
    };
    for (const WarnedOf& one : phases) {
      for (const Warning& warning : one.warnings) {
        // A recording's first result is of all its phases together.
        const bool is_of_all =
            count_phases_with(warning, phases) == std::ssize(phases) ||
            (!first->source.step && count_phases_with(warning, phases.first(1)) > 0);
        if (is_of_all && &one != &phases.front()) continue;
        const std::optional<Step>& step = one.source.step;
        const auto [line, is_new] = printed.insert(
            file + (is_of_all || !step ? "" : step->Label() + ": ") + warning.message);
        if (is_new) PrintNotice("warning", *line);
      }
    }
    first += std::ssize(phases);
  }
}

void PrintWarnings(std::span<const Summary> summaries) {
  std::vector<WarnedOf> results;
  for (const Summary& one : summaries) {
    results.push_back(
        {one.source, one.is_recording() ? one.source.model : one.source.file, one.warnings});
  }
  PrintWarnings(results);
}

}  // namespace opmeter::cli
