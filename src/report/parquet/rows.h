#pragma once

#include <cstddef>
#include <string>

#include "analysis/summary.h"
#include "base/result.h"
#include "core/profile/profile.h"

// The rows of the tables in docs/fleet.md. Their types are in the Python package's
// fleet/_tables.py.
namespace opmeter::parquet {

// False for the profile that stands for a recorded process with no model.
bool HasSession(const Profile& profile);

// The same for every copy of a recording. Any other profile goes by its `place` among those read.
std::string SessionOf(const Profile& profile, std::size_t place);

// One line of JSON, with a list of rows for each table. An error if its counts cannot be true.
Result<std::string> RenderRows(const Profile& profile, const Summary& summary,
                               const std::string& session);

}  // namespace opmeter::parquet
