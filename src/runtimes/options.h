#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

namespace opmeter {

using KeyValues = std::vector<std::pair<std::string, std::string>>;

// One option of a runtime. Its flag, help, validation and printed setting all come from this.
struct Option {
  enum Kind : std::uint8_t { kText, kChoice, kCount, kFile, kTexts, kFiles, kPairs };

  std::string_view name;  // Its flag, without the leading "--".
  Kind kind = kText;
  std::string_view form;  // Of its value in the help, such as "KEY=VALUE".
  std::string_view help;
  std::span<const std::string_view> choices;
  std::string_view usual;    // The value of a text or a choice that is not given.
  std::string_view setting;  // Its name among the printed settings, or each key's prefix there.
  std::string_view needs;    // Another option, without which this one is refused.

  bool is_repeated() const { return kind == kTexts || kind == kFiles || kind == kPairs; }
};

// The values of the options that were given, by name.
struct Options {
  using Value = std::variant<std::int32_t, std::string, std::vector<std::string>, KeyValues>;

  bool Has(const Option& option) const { return values.contains(std::string(option.name)); }
  std::optional<int> Count(const Option& option) const {
    return Has(option) ? std::optional<int>(Get<std::int32_t>(option)) : std::nullopt;
  }
  std::string Text(const Option& option) const {
    return Has(option) ? Get<std::string>(option) : std::string(option.usual);
  }
  std::vector<std::string> Texts(const Option& option) const {
    return Get<std::vector<std::string>>(option);
  }
  KeyValues Pairs(const Option& option) const { return Get<KeyValues>(option); }

  void Set(const Option& option, Value value) {
    values[std::string(option.name)] = std::move(value);
  }

  std::map<std::string, Value> values;

 private:
  template <typename T>
  T Get(const Option& option) const {
    const auto found = values.find(std::string(option.name));
    const T* const value = found == values.end() ? nullptr : std::get_if<T>(&found->second);
    return value == nullptr ? T() : *value;
  }
};

inline constexpr auto kOnOrOff = std::to_array<std::string_view>({"on", "off"});

// Every runtime has these options in its list, the first unless it runs only decoders.
inline constexpr Option kOutputName{"output-name", Option::kTexts, "NAME",
                                    "Name of an output tensor to compute"};
inline constexpr Option kThreads{"threads", Option::kCount, "N",
                                 "Threads within an operator (intra-op threads)"};
inline constexpr Option kBackendName{.name = "backend",
                                     .form = "NAME",
                                     .help = "Backend to run on, such as webgpu or cuda (cpu)",
                                     .usual = "cpu"};
inline constexpr Option kRuntimeLib{"runtime-lib", Option::kText, "PATH",
                                    "Runtime library to load, or its Python virtualenv"};

// Several runtimes have these three.
inline constexpr Option kSignature{.name = "signature",
                                   .form = "NAME",
                                   .help = "Signature to run, if the model has several",
                                   .setting = "signature"};
inline constexpr Option kBackendOption{.name = "backend-option",
                                       .kind = Option::kPairs,
                                       .form = "KEY=VALUE",
                                       .help = "An option to pass to the backend",
                                       .setting = "backend:"};
inline constexpr Option kCustomOps{"custom-ops", Option::kFiles, "FILE",
                                   "A custom operator library"};

// A value that `tune` races, unless the user has given that option, or that key of it.
struct Alternative {
  const Option* option;
  std::string_view value;
  std::string_view key;  // For an option of pairs.
  // What `tune` calls it, where the option's name and the value would not tell.
  std::array<std::string_view, 2> label;
  bool needs_pool = false;         // It makes no difference on one thread.
  const Option* unless = nullptr;  // It is not raced where this other option is set.
};

// What both the desk and the agent know of a runtime.
struct RuntimeInfo {
  std::string_view name;  // As in table.def.
  std::string_view title;
  std::string_view wheel;
  std::string_view
      folder;  // The folder that holds the library, among a Python environment's packages.
  std::string_view library;       // The library's file name, without a version.
  std::string_view oldest_wheel;  // The first version whose library opmeter can use.
  std::span<const Option* const> options;
  std::span<const Alternative> alternatives;  // `tune` adds thread counts and backends to these.
  std::string_view unraced_backend;           // `tune` leaves it out.
  // An environment variable that is set to 1 wherever opmeter starts the runtime, so that the
  // runtime uploads nothing. It may be null.
  const char* telemetry_switch = nullptr;
  std::string_view program;  // If it is on the PATH, the library may be installed with it.
};

}  // namespace opmeter
