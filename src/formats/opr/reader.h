#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "base/result.h"
#include "core/io/input.h"
#include "core/profile/profile.h"

// The recordings that libopmeter makes inside apps.
namespace opmeter::opr {

bool Recognises(Input& input);
// Whether this entry of a folder of recordings holds kept inputs, which may be another user's.
bool IsKeptInputs(const std::filesystem::directory_entry& entry);
// One profile for each model, or one with no operators if there is none.
Result<std::vector<Profile>> Read(Input& input);
Result<std::vector<Profile>> ReadBytes(std::string bytes);

}  // namespace opmeter::opr
