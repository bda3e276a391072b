#pragma once

#include <span>
#include <string_view>

#include "core/profile/traits.h"

namespace opmeter {

// What an operator of this type does, in words that are the same for every runtime. The words are a
// contract, listed in docs/json.md. `own` is from the source's traits, since runtimes give a few
// types different meanings.
std::string_view FamilyOf(std::span<const OwnFamily> own, std::string_view type);
// For a type that an exporter to ONNX has put in a node's name.
std::string_view FamilyOfExported(std::string_view type);

// The family that a device kernel's short name suggests.
std::string_view FamilyOfKernel(std::string_view name);

}  // namespace opmeter
