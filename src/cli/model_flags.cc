#include "cli/model_flags.h"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <limits>
#include <set>

#include "cli/console.h"
#include "cli/flag_values.h"
#include "runtimes/driver.h"
#include "runtimes/option_table.h"

namespace opmeter::cli {
namespace {

constexpr std::int64_t kMostTokens = 16'000'000;

Result<std::vector<std::int64_t>> ParseContexts(const std::string& text) {
  constexpr std::size_t kMost = 64;
  if (text.empty()) return std::vector<std::int64_t>();
  OPMETER_ASSIGN(std::vector<std::int64_t> contexts, ParseSizes(text));
  std::ranges::sort(contexts);
  contexts.erase(std::ranges::unique(contexts).begin(), contexts.end());
  if (contexts.front() < 1 || contexts.back() > kMostTokens || contexts.size() > kMost)
    return BadInput(fmt::format("give at most {} lengths, each from 1 to {}", kMost, kMostTokens));
  return contexts;
}

// A flag that may be repeated, and takes one word each time.
void AddList(CLI::App& group, const std::string& name, std::vector<std::string>& values,
             const std::string& form, const std::string& help) {
  group.add_option(name, values, help)->allow_extra_args(false)->check(NotEmpty())->type_name(form);
}

// A path may hold "=", so a file that exists is taken whole.
InputFile ParseInputFile(const std::string& word) {
  const std::size_t equals = word.find('=');
  std::error_code ignored;
  if (equals == std::string::npos || std::filesystem::exists(word, ignored)) return {"", word};
  return {word.substr(0, equals), word.substr(equals + 1)};
}

// A flag takes the choices of every runtime that has it. The model's runtime is checked later.
std::set<std::string> ChoicesOf(const Option& flag) {
  std::set<std::string> choices;
  for (const Driver* driver : Drivers()) {
    for (const Option* option : driver->info.options) {
      if (option->name != flag.name) continue;
      for (const std::string_view choice : option->choices) choices.emplace(choice);
    }
  }
  return choices;
}

// The runtime's description of a flag, with its default and the runtimes that accept it.
std::string HelpOf(const Option& flag) {
  std::vector<std::string_view> runtimes;
  for (const Driver* driver : Drivers()) {
    if (std::ranges::count(driver->info.options, flag.name, &Option::name) > 0)
      runtimes.push_back(driver->info.title);
  }
  std::string help(flag.help);
  const std::string terse = fmt::format(" ({})", flag.usual);
  if (help.ends_with(terse)) help.resize(help.size() - terse.size());
  if (!flag.usual.empty() && help.find("default") == std::string::npos)
    help += fmt::format(" (default: {})", flag.usual);
  const bool names_runtime = runtimes.size() == 1 && help.find(runtimes[0]) != std::string::npos;
  if (runtimes.size() < Drivers().size() && !names_runtime)
    help += fmt::format(". Only for {}", fmt::join(runtimes, ", "));
  return help;
}

Result<Options::Value> ValueOf(const Option& option, const CLI::Option& flag) {
  if (option.kind == Option::kCount) return Options::Value(flag.as<std::int32_t>());
  if (!option.is_repeated()) return Options::Value(flag.results().front());
  if (option.kind != Option::kPairs) return Options::Value(flag.results());
  OPMETER_ASSIGN(KeyValues pairs, ParsePairs(flag.results(), SplitAt::kFirst));
  return Options::Value(std::move(pairs));
}

}  // namespace

Nanos ToNanos(double seconds) {
  return std::chrono::round<Nanos>(std::chrono::duration<double>(seconds));
}

void SessionFlags::Declare(CLI::App& command, const std::string& side) {
  CLI::App& group = StartSection(
      command,
      side.empty() ? "Runtime (where no default is shown, opmeter or the runtime chooses)" : "");
  const auto flag = [&](std::string_view name) { return "--" + side + std::string(name); };
  for (const Option* option : AllOptions()) {
    CLI::Option* const added =
        group.add_option(flag(option->name), CLI::callback_t(), HelpOf(*option))
            ->type_name(std::string(option->form) + (option->is_repeated() ? " ..." : ""));
    if (option->kind == Option::kCount) {
      added->transform(WholeNumber(0, 1024));
    } else if (option->kind == Option::kChoice) {
      added->check(CLI::IsMember(ChoicesOf(*option)).description(""));
    } else {
      added->check(NotEmpty());
    }
    if (option->is_repeated()) added->take_all();
    if (!option->needs.empty()) added->needs(flag(option->needs));
    flags_.emplace_back(option, added);
  }
  if (side.empty()) return;
  group.add_option(flag("python"), python_)->check(NotEmpty())->excludes(flag(kRuntimeLib.name));
}

Status SessionFlags::ApplyTo(Options& options) const {
  for (const auto& [option, flag] : flags_) {
    if (flag->empty()) continue;
    OPMETER_ASSIGN(Options::Value value,
                   ValueOf(*option, *flag).WithContext("--" + std::string(option->name)));
    options.Set(*option, std::move(value));
  }
  if (!python_.empty()) options.Set(kRuntimeLib, python_);
  return {};
}

void InputFlags::Declare(CLI::App& command, bool can_sweep) {
  CLI::App& group = StartSection(command, "Inputs");
  AddList(group, "--dim", dimensions_, can_sweep ? "NAME=N[,N...]" : "NAME=N",
          can_sweep ? "Set a named dynamic dimension; a list measures each size in turn (default: "
                      "a guess, which the report prints)"
                    : "Set a named dynamic dimension (default: a guess, which the report prints)");
  AddList(group, "--shape", shapes_, "NAME=1x3x48x320", "Set the whole shape of one input");
  AddList(group, "--value", values_, "NAME=V[,V...]",
          "Set the values of a small input; a single value fills the whole input");
  AddList(group, "--input", files_, "[NAME=]FILE",
          "Read input values from a .npy, .npz or .pb file (default: generated values)");
  group
      .add_option("--inputs", samples_,
                  "Run the real samples in this folder in turn; each is a .npy file, a .npz file "
                  "or a subfolder")
      ->check(NotEmpty())
      ->type_name("DIR");
  group
      .add_option(
          "--like", like_,
          "Replay the mix of input shapes that `opmeter record` saved in this file or folder")
      ->check(NotEmpty())
      ->excludes("--dim", "--shape", "--inputs")
      ->type_name("RECORDINGS");
  group
      .add_option(
          "--context", contexts_,
          "For an LLM, the prompt length in tokens; a list measures each length (default: 128)")
      ->check(NotEmpty())
      ->type_name("N[,N...]");
  group
      .add_option("--new-tokens", new_tokens_,
                  "For an LLM, the number of tokens to generate (default: 16)")
      ->transform(WholeNumber(1, kMostTokens))
      ->type_name("N");
  group
      .add_option("--text", text_,
                  "For an LLM, take the tokens from this UTF-8 text (default: generated tokens)")
      ->check(NotEmpty())
      ->type_name("FILE");
  group.add_option("--seed", seed_, "The random seed for generated inputs (default: 0)")
      ->transform(WholeNumber(0, std::numeric_limits<std::uint32_t>::max()))
      ->type_name("N");
  flags_ = group.get_options([](const CLI::Option* one) {
    return one->get_group() == "Inputs" && !one->check_lname("dim");
  });
}

Status InputFlags::Parse(WorkloadRequest& workload, Sweep& sweep) const {
  for (const CLI::Option* flag : flags_) {
    for (const std::string& word : flag->results())
      workload.flags.push_back({flag->get_lnames().front(), word});
  }
  workload.samples = samples_;
  workload.like = like_;
  workload.generation = {.new_tokens = new_tokens_, .text = text_};
  OPMETER_ASSIGN(workload.generation.contexts, ParseContexts(contexts_).WithContext("--context"));
  if (dimensions_.empty() && shapes_.empty() && values_.empty() && files_.empty() &&
      samples_.empty() && like_.empty())
    workload.stepping = Stepping::kIfPossible;
  InputRequest& request = workload.inputs;
  request.seed = seed_;
  OPMETER_ASSIGN(const KeyValues shapes,
                 ParsePairs(shapes_, SplitAt::kLast).WithContext("--shape"));
  for (const auto& [name, text] : shapes) {
    OPMETER_ASSIGN(request.shapes[name], ParseShape(text).WithContext("--shape"));
  }
  OPMETER_ASSIGN(const KeyValues sizes,
                 ParsePairs(dimensions_, SplitAt::kLast).WithContext("--dim"));
  for (const auto& [name, text] : sizes) {
    OPMETER_ASSIGN(auto list, ParseSizes(text).WithContext("--dim"));
    sweep.emplace_back(name, std::move(list));
  }
  OPMETER_ASSIGN(const KeyValues values,
                 ParsePairs(values_, SplitAt::kLast).WithContext("--value"));
  request.values = {values.begin(), values.end()};
  for (const std::string& word : files_) {
    const InputFile& file = request.files.emplace_back(ParseInputFile(word));
    const std::string text = file.path;
    if (std::error_code absent; !file.name.empty() && !text.empty() &&
                                !std::filesystem::exists(file.path, absent) &&
                                (text == "true" || text == "false" ||
                                 text.find_first_not_of("0123456789,.-") == text.npos)) {
      return BadInput("--input takes a file; to type values in, use " +
                      InputFlag{"--value", file.name, text}.Text());
    }
  }
  return {};
}

void WorkerFlags::Declare(CLI::App& command) {
  command
      .add_option(
          "--timeout", timeout_,
          "Fail if one model load or one run takes longer than this many seconds (default: 300)")
      ->check(Seconds())
      ->type_name("S");
  command.add_flag("--verbose", verbose_, "Show the runtime's own log output");
  command
      .add_option("--on", place_,
                  "Use another machine: ssh://HOST, or exec:COMMAND for a command that opens a "
                  "shell there (default: this machine)")
      ->check(NotEmpty())
      ->type_name("PLACE");
}

Result<std::shared_ptr<Target>> WorkerFlags::Connect(ProgressBar& bar,
                                                     const std::string& place) const {
  OPMETER_ASSIGN(const Place parsed,
                 Place::Parse(place.empty() ? place_ : place)
                     .WithContext(place.empty() || place == place_ ? "--on" : "--a-on or --b-on"));
  TargetOptions options{
      .progress = [&bar](std::string_view stage, double done) { bar.Update(stage, done); },
      .on_complaint = [who = parsed.kind == Place::kSsh ? "ssh" : "agent"](
                          std::string_view line) { PrintNotice(who, line); }};
  constexpr double kLeastPatience = 2;
  if (timeout_) options.patience = ToNanos(std::max(*timeout_ / 5, kLeastPatience));
  return Target::Connect(parsed, std::move(options));
}

WorkerOptions WorkerFlags::OptionsFor(std::shared_ptr<Target> target, ProgressBar& bar) const {
  WorkerOptions worker{std::move(target)};
  if (timeout_) worker.timeout = ToNanos(*timeout_);
  worker.on_wait = [&bar] { bar.Redraw(); };
  if (!verbose_) return worker;
  worker.on_log = [&bar](std::string_view line) {
    bar.Erase();
    PrintNotice("runtime", line);
  };
  return worker;
}

}  // namespace opmeter::cli
