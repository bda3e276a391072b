#include "report/python.h"

#include <fmt/format.h>

#include "report/json_values.h"

namespace opmeter {

std::string PythonText(const std::string& text) {
  std::string literal = Dump(text);
  literal.pop_back();
  return literal;
}

std::string PythonList(const std::vector<std::string>& texts) {
  std::vector<std::string> literals;
  for (const std::string& text : texts) literals.push_back(PythonText(text));
  return fmt::format("[{}]", fmt::join(literals, ", "));
}

}  // namespace opmeter
