#pragma once

namespace opmeter {

// A function that a runtime exports.
template <typename Type>
struct Function {
  const char* name;
};

}  // namespace opmeter
