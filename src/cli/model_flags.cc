#include "cli/model_flags.h"

#include <filesystem>
#include <limits>
#include <map>

#include "cli/console.h"
#include "cli/flag_values.h"

namespace opmeter::cli {
namespace {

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

// The environment of VENV/bin/python is VENV. Its links are not followed, as they lead out of it.
std::string EnvironmentOf(const std::filesystem::path& python) {
  std::error_code absent;
  return std::filesystem::is_regular_file(python, absent)
             ? std::filesystem::absolute(python).parent_path().parent_path()
             : python;
}

}  // namespace

Nanos ToNanos(double seconds) {
  return std::chrono::round<Nanos>(std::chrono::duration<double>(seconds));
}

void SessionFlags::Declare(CLI::App& command, const std::string& side) {
  using enum Optimisation;
  static const std::map<std::string, Optimisation> kLevels = {
      {"disable", kDisable}, {"basic", kBasic}, {"extended", kExtended}, {"all", kAll}};
  CLI::App& group = StartSection(command, side.empty() ? "Runtime" : "");
  const auto flag = [&](const char* name) { return "--" + side + name; };
  const auto add_text = [&](const char* name, std::string& value, const char* form,
                            const char* help) {
    return group.add_option(flag(name), value, help)->check(NotEmpty())->type_name(form);
  };
  add_text("signature", given_.signature, "NAME", "Of a .tflite file or a SavedModel");
  AddList(group, flag("output-name"), given_.output_names, "NAME", "An output to compute");
  group.add_option(flag("threads"), given_.threads, "Threads within an operator")
      ->transform(WholeNumber(0, 1024))
      ->type_name("N");
  group
      .add_option_function<std::string>(
          flag("opt-level"),
          [this](const std::string& level) { given_.optimisation = kLevels.at(level); },
          "disable, basic, extended or all")
      ->check(CLI::IsMember(kLevels).description(""))
      ->type_name("LEVEL");
  group
      .add_option_function<std::string>(
          flag("xnnpack"), [this](const std::string& state) { given_.xnnpack = state == "on"; },
          "LiteRT's fast CPU kernels (on)")
      ->check(CLI::IsMember({"on", "off"}).description(""))
      ->type_name("on|off");
  CLI::Option* backend = add_text("backend", given_.backend, "NAME", "Such as webgpu or cuda");
  AddList(group, flag("backend-option"), backend_options_, "KEY=VALUE",
          "An option of that backend");
  add_text("backend-lib", given_.backend_library, "FILE", "The library of a plugin provider")
      ->needs(backend);
  AddList(group, flag("session-config"), entries_, "KEY=VALUE", "A session config entry");
  AddList(group, flag("custom-ops"), given_.custom_op_libraries, "FILE",
          "A custom operator library");
  CLI::Option* library = add_text("runtime-lib", given_.library, "PATH",
                                  "Another runtime, or its virtual environment");
  if (!side.empty()) add_text("python", python_, "PATH", "")->excludes(library);
}

Status SessionFlags::ApplyTo(SessionConfig& config) const {
  const auto take = [](auto& value, const auto& given) {
    if (given != std::remove_cvref_t<decltype(given)>()) value = given;
  };
  take(config.signature, given_.signature);
  take(config.output_names, given_.output_names);
  take(config.threads, given_.threads);
  take(config.optimisation, given_.optimisation);
  take(config.xnnpack, given_.xnnpack);
  take(config.backend, given_.backend);
  take(config.backend_library, given_.backend_library);
  take(config.custom_op_libraries, given_.custom_op_libraries);
  take(config.library, python_.empty() ? given_.library : EnvironmentOf(python_));
  OPMETER_ASSIGN(const KeyValues options,
                 ParsePairs(backend_options_, SplitAt::kFirst).WithContext("--backend-option"));
  OPMETER_ASSIGN(const KeyValues entries,
                 ParsePairs(entries_, SplitAt::kFirst).WithContext("--session-config"));
  take(config.backend_options, options);
  take(config.entries, entries);
  return {};
}

void InputFlags::Declare(CLI::App& command, bool can_sweep) {
  CLI::App& group = StartSection(command, "Inputs");
  AddList(group, "--dim", dimensions_, can_sweep ? "NAME=N[,N...]" : "NAME=N",
          can_sweep ? "A named dimension; each size is measured" : "A named dimension");
  AddList(group, "--shape", shapes_, "NAME=1x3x48x320", "One input's shape");
  AddList(group, "--value", values_, "NAME=V[,V...]", "A small input's values");
  AddList(group, "--input", files_, "[NAME=]FILE", "Real values, from .npy, .npz or .pb");
  group.add_option("--inputs", samples_, "Real samples, to use in turn")
      ->check(NotEmpty())
      ->type_name("DIR");
  group.add_option("--like", like_, "The traffic in these recordings")
      ->check(NotEmpty())
      ->excludes("--dim", "--shape", "--inputs")
      ->type_name("RECORDINGS");
  group.add_option("--seed", seed_, "For generated values (0)")
      ->transform(WholeNumber(0, std::numeric_limits<std::uint32_t>::max()))
      ->type_name("N");
}

Status InputFlags::Parse(WorkloadRequest& workload, Sweep& sweep) const {
  workload.samples = samples_;
  workload.like = like_;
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
  command.add_option("--timeout", timeout_, "Give up on one load or run after this (300)")
      ->check(Seconds())
      ->type_name("S");
  command.add_flag("--verbose", verbose_, "Show what the runtime prints");
}

void WorkerFlags::Connect(ProgressBar& bar, WorkerOptions& worker, ProgressReport& progress) const {
  if (timeout_) worker.timeout = ToNanos(*timeout_);
  progress = [&bar](std::string_view stage, double done) { bar.Update(stage, done); };
  worker.on_wait = [&bar] { bar.Redraw(); };
  if (!verbose_) return;
  worker.on_log = [&bar](std::string_view line) {
    bar.Erase();
    PrintNotice("runtime", line);
  };
}

}  // namespace opmeter::cli
