#include "cli/help.h"

#include <fmt/format.h>

#include <boost/algorithm/string/split.hpp>
#include <memory>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "report/style.h"
#include "report/text.h"

namespace opmeter::cli {
namespace {

// Wraps each line of `text` separately. `label` starts the first line and indents the others.
std::string WrapLines(std::string label, const std::string& text) {
  std::vector<std::string> lines;
  boost::split(lines, text, [](char one) { return one == '\n'; });
  std::string wrapped;
  for (const std::string& line : lines) {
    wrapped += Paragraph(label, line, Style::kNarrowest, SIZE_MAX);
    label.assign(label.size(), ' ');
  }
  return wrapped;
}

// A name that reaches the description's column gets a line of its own.
std::string HelpEntry(const std::string& name, const std::string& text, std::size_t column) {
  const std::string label = "  " + name;
  if (label.size() + 2 <= column) return WrapLines(Padded(label, column), text);
  return label + "\n" + WrapLines(Padded("", column), text);
}

// Such as " Requires --backend.", or nothing if there are no flags.
std::string SentenceOfFlags(std::string_view start, const std::set<CLI::Option*>& flags) {
  std::set<std::string> names;
  for (const CLI::Option* flag : flags) names.insert(flag->get_name());
  return names.empty() ? "" : fmt::format(" {} {}.", start, fmt::join(names, " or "));
}

class WrappedHelp : public CLI::Formatter {
 public:
  std::string make_description(const CLI::App* app) const override {
    return WrapLines("", app->get_description()) + "\n";
  }

  std::string make_subcommand(const CLI::App* command) const override {
    constexpr std::size_t kColumn = 22;
    const std::string text = command->get_description();
    return HelpEntry(command->get_display_name(true), text.substr(0, text.find('\n')), kColumn);
  }

  std::string make_option(const CLI::Option* option, bool is_positional) const override {
    constexpr std::size_t kColumn = 26;
    std::string name = make_option_name(option, is_positional);
    if (option->get_type_size() != 0 && !option->get_type_name().empty())
      name += " " + option->get_type_name();
    if (option->get_expected_max() > 1) name += " ...";
    std::string text = option->get_description();
    if (!text.ends_with('.') && text.find('\n') == std::string::npos) text += '.';
    if (option->get_required() && !is_positional) text += " Required.";
    text += SentenceOfFlags("Requires", option->get_needs()) +
            SentenceOfFlags("Cannot be used with", option->get_excludes());
    return HelpEntry(name, text, kColumn);
  }
};

}  // namespace

void UseWrappedHelp(CLI::App& app) { app.formatter(std::make_shared<WrappedHelp>()); }

}  // namespace opmeter::cli
