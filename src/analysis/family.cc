#include "analysis/family.h"
namespace opmeter {
std::string_view FamilyOf(std::string_view, std::string_view) { return "other"; }
}  // namespace opmeter
