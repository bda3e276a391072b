#pragma once

#include <string>
#include <vector>

// Users' text as literals of Python, for code that they can paste.
namespace opmeter {

std::string PythonText(const std::string& text);
std::string PythonList(const std::vector<std::string>& texts);

}  // namespace opmeter
