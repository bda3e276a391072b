#include "runtimes/option_table.h"

#include <fmt/format.h>

#include <algorithm>

#include "runtimes/driver.h"

namespace opmeter {
namespace {

// A value as it is typed, with one word for each use of its flag.
struct Typed {
  using Words = std::vector<std::string>;

  Words operator()(std::int32_t count) const { return {std::to_string(count)}; }
  Words operator()(const std::string& text) const { return {text}; }
  Words operator()(const Words& texts) const { return texts; }
  Words operator()(const KeyValues& pairs) const {
    Words words;
    for (const auto& [key, value] : pairs) words.push_back(key + "=" + value);
    return words;
  }
};

}  // namespace

std::vector<const Option*> AllOptions() {
  std::vector<const Option*> all;
  for (const Driver* driver : Drivers()) {
    // An option that is new goes after its predecessor in this runtime's list.
    auto place = all.begin();
    for (const Option* option : driver->info.options) {
      const auto known = std::ranges::find(all, option->name, &Option::name);
      place = (known != all.end() ? known : all.insert(place, option)) + 1;
    }
  }
  return all;
}

Status CheckOptions(const RuntimeInfo& runtime, const Options& options) {
  for (const Option* flag : AllOptions()) {
    if (!options.Has(*flag)) continue;
    const auto own = std::ranges::find(runtime.options, flag->name, &Option::name);
    if (own == runtime.options.end())
      return BadInput(
          fmt::format("{} does not support --{}; leave it out", runtime.title, flag->name));
    const std::span<const std::string_view> choices = (*own)->choices;
    if (!choices.empty() && std::ranges::count(choices, options.Text(*flag)) == 0) {
      return BadInput(fmt::format("--{}: {} has only {} and {}", flag->name, runtime.title,
                                  fmt::join(choices.first(choices.size() - 1), ", "),
                                  choices.back()));
    }
  }
  return {};
}

std::vector<Setting> FlagsFor(const RuntimeInfo& runtime, const Options& options) {
  std::vector<Setting> flags;
  for (const Option* option : runtime.options) {
    const auto given = options.values.find(std::string(option->name));
    if (given == options.values.end()) continue;
    for (const std::string& word : std::visit(Typed(), given->second))
      flags.push_back({given->first, word});
  }
  return flags;
}

std::vector<Setting> SettingsFor(const RuntimeInfo& runtime, const Options& options, int threads) {
  std::vector<Setting> settings = {{"backend", options.Text(kBackendName)},
                                   {"threads", threads > 0 ? std::to_string(threads) : "default"}};
  for (const Option* option : runtime.options) {
    const std::string name(option->setting);
    if (name.empty()) continue;
    for (const auto& [key, value] : options.Pairs(*option)) settings.push_back({name + key, value});
    if (const std::string text = options.Text(*option); !text.empty())
      settings.push_back({name, text});
    if (option->kind == Option::kCount && options.Has(*option))
      settings.push_back({name, std::to_string(options.Count(*option).value_or(0))});
  }
  return settings;
}

}  // namespace opmeter
