#pragma once

#include <span>
#include <string>

#include "analysis/summary.h"
#include "core/profile/diagnosis.h"

// The keys here are a contract, listed in docs/json.md: add to them, and rename none. The text is
// all ASCII, so it is safe on a terminal.
namespace opmeter {

// An object for one summary, and an array for several.
std::string RenderJson(std::span<const Summary> summaries, bool always_array = false);
std::string RenderJson(const Diagnosis& diagnosis);

}  // namespace opmeter
