#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/clock.h"

// As in `show --json`, what is not UTF-8 becomes U+FFFD.
namespace opmeter::exports {

std::string JsonString(std::string_view text);
std::string JsonStrings(const std::vector<std::string>& texts);

// Exact, as in "12.345". The time is not negative.
std::string Microseconds(Nanos time);

}  // namespace opmeter::exports
