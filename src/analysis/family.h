#pragma once

#include <string_view>

namespace opmeter {

// What an operator of this type does, in words that are the same for every runtime. The words are a
// contract, listed in docs/json.md. `format` is the source's, since runtimes give a few types
// different meanings.
std::string_view FamilyOf(std::string_view format, std::string_view type);

// The family that a device kernel's short name suggests.
std::string_view FamilyOfKernel(std::string_view name);

}  // namespace opmeter
