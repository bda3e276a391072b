#pragma once

#include <string>

#include "analysis/summary.h"
#include "report/style.h"

namespace opmeter {

// The lines above the tables: what ran, on what, and how fast.
std::string RenderHeadline(const Summary& summary, const Style& style);

// The lines below them: how far the operator times can be trusted.
std::string RenderFootnotes(const Summary& summary, const Style& style);

}  // namespace opmeter
