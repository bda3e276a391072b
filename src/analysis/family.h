#pragma once

#include <string_view>

namespace opmeter {

// What an operator does, in words that are the same for every runtime. It goes by the type, and by
// the name where the type says nothing. The words are a contract, listed in docs/families.md.
std::string_view FamilyOf(std::string_view type, std::string_view name);

}  // namespace opmeter
