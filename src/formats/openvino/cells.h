#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

// The text of a report, as benchmark_app or a spreadsheet wrote it.
namespace opmeter::openvino {

// Consumes a line, or several where a quoted cell holds line breaks.
std::string_view TakeRow(std::string_view& text, char separator);

// Whether the line has enough of a counter table's titles to be one, even if a column is missing.
bool HasTitles(std::string_view line);

// The same for "layerName", "Layer Name" and "layer_name".
std::string TitleKey(std::string_view title);

// Whichever of semicolon, comma, tab and bar the line has most of.
char SeparatorOf(std::string_view line);

// Unquoted and trimmed, less the empty ones at the end.
std::vector<std::string> SplitCells(std::string_view line, char separator);

// A finite number that is not negative, with a decimal point or a decimal comma.
std::optional<double> ParseNumber(std::string_view text);

}  // namespace opmeter::openvino
