#include "cli/flag_values.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <optional>

namespace opmeter::cli {
namespace {

// Sizes are added together, and no real one comes near.
constexpr std::int64_t kLargestSize = 1'000'000'000'000'000;

template <typename Number>
std::optional<Number> ParseNumber(std::string_view text) {
  Number number{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  return error == std::errc() && end == text.data() + text.size() ? std::optional(number)
                                                                  : std::nullopt;
}

std::optional<std::vector<std::int64_t>> ParseList(std::string_view text,
                                                   std::string_view separators) {
  std::vector<std::int64_t> sizes;
  while (true) {
    const std::size_t end = text.find_first_of(separators);
    const std::optional<std::int64_t> size = ParseNumber<std::int64_t>(text.substr(0, end));
    if (!size || *size < 0 || *size > kLargestSize) return std::nullopt;
    sizes.push_back(*size);
    if (end == std::string_view::npos) return sizes;
    text.remove_prefix(end + 1);
  }
}

}  // namespace

CLI::App& StartSection(CLI::App& command, const std::string& heading) {
  command.option_defaults()->group(heading);
  return command;
}

CLI::Validator WholeNumber(std::uint64_t least, std::uint64_t most) {
  return {[=](std::string& text) -> std::string {
            const std::optional<std::uint64_t> number = ParseNumber<std::uint64_t>(text);
            if (!number || *number < least || *number > most) {
              return fmt::format("{} is not a whole number from {} to {}", text, least, most);
            }
            text = std::to_string(*number);
            return "";
          },
          ""};
}

CLI::Validator Seconds() {
  return {[](const std::string& text) -> std::string {
            const double seconds = ParseNumber<double>(text).value_or(0);
            if (seconds >= 0.001 && seconds <= 86400) return "";
            return fmt::format("{} is not a number of seconds from 0.001 to 86400", text);
          },
          ""};
}

CLI::Validator NotEmpty() {
  return {
      [](const std::string& text) { return std::string(text.empty() ? "the value is empty" : ""); },
      ""};
}

Result<KeyValues> ParsePairs(const std::vector<std::string>& words, SplitAt at) {
  KeyValues pairs;
  for (const std::string& word : words) {
    const std::size_t equals = at == SplitAt::kFirst ? word.find('=') : word.rfind('=');
    if (equals == 0 || equals == std::string::npos) {
      return BadInput(fmt::format("{} is not of the form NAME=VALUE", word));
    }
    std::string name = word.substr(0, equals);
    if (std::ranges::count(pairs, name, &KeyValues::value_type::first) > 0) {
      return BadInput(fmt::format("{} is given twice", name));
    }
    pairs.emplace_back(std::move(name), word.substr(equals + 1));
  }
  return pairs;
}

Result<Shape> ParseShape(std::string_view text) {
  if (text == "scalar") return Shape();
  if (auto sizes = ParseList(text, "x,")) return *std::move(sizes);
  return BadInput(fmt::format("{} is not a shape like 1x3x48x320", text));
}

Result<std::vector<std::int64_t>> ParseSizes(std::string_view text) {
  if (auto sizes = ParseList(text, ",")) return *std::move(sizes);
  return BadInput(fmt::format("{} is not a size, or sizes like 16,128,512", text));
}

}  // namespace opmeter::cli
