#pragma once

#include "analysis/summary.h"

namespace opmeter {

// The summary is whole but for its findings and tables. docs/findings.md has each rule.
void AddFindings(const Profile& profile, Summary& summary);

}  // namespace opmeter
