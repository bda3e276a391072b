#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

// Text for a terminal. Widths are in its columns.
namespace opmeter {

// Spells out what a terminal would act on or hide: control characters, direction marks, and bytes
// that are not UTF-8. The other functions take text that has been through this.
std::string Printable(std::string_view text);

// Quoted if a shell would act on any of it.
std::string ShellWord(std::string_view text);
std::string ShellLine(const std::vector<std::string>& words);

std::size_t Width(std::string_view text);
// Too long a text loses its end, or its start, to an ellipsis.
std::string KeepStart(std::string_view text, std::size_t width);
std::string KeepEnd(std::string_view text, std::size_t width);
// Exactly this wide.
std::string Padded(std::string_view text, std::size_t width);

// Fills lines with items, never splitting one. The label starts the first, and the rest are
// indented to match. Items that need more than `most_lines` give way to "+N more".
std::string Wrap(std::string_view label, const std::vector<std::string>& items,
                 std::string_view separator, std::size_t width, std::size_t most_lines);

// The same for the words of a text, which it makes printable.
std::string Paragraph(std::string_view label, std::string_view text, std::size_t width,
                      std::size_t most_lines);

}  // namespace opmeter
