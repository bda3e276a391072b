#pragma once

#include <CLI/CLI.hpp>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "core/tensor/tensor.h"
#include "runtimes/session.h"

namespace opmeter::cli {

// The flags that are declared from now on go under this heading in the help.
CLI::App& StartSection(CLI::App& command, const std::string& heading);

// Accepts a decimal number, and strips leading zeros so that CLI11 cannot read 010 as octal. Use it
// with `transform`.
CLI::Validator WholeNumber(std::uint64_t least, std::uint64_t most);
CLI::Validator Seconds();
CLI::Validator NotEmpty();

// Splits each NAME=VALUE, refusing a name that comes twice. Tensor names may hold "=", so sizes
// follow the last one; other values follow the first.
enum class SplitAt : std::uint8_t { kFirst, kLast };
Result<KeyValues> ParsePairs(const std::vector<std::string>& words, SplitAt at);

// "1x3x48x320", "1,3,48,320" or "scalar".
Result<Shape> ParseShape(std::string_view text);
// "16,128,512".
Result<std::vector<std::int64_t>> ParseSizes(std::string_view text);

}  // namespace opmeter::cli
