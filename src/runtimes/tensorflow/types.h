#pragma once

#include <algorithm>
#include <array>

#include "core/tensor/tensor.h"

// TensorFlow's numbers for element types, which are the same in its files and in its C API.
namespace opmeter::tensorflow {

// In the order of ElementType.
inline constexpr std::array kTypeNumbers = {0, 10, 6, 5, 3, 9, 4, 17, 22, 23, 19, 14, 1, 2, 7};
static_assert(kTypeNumbers.size() == static_cast<std::size_t>(ElementType::kString) + 1);

inline int NumberOf(ElementType type) { return kTypeNumbers[static_cast<std::size_t>(type)]; }

inline ElementType TypeNumbered(int number) {
  const auto* const found = std::ranges::find(kTypeNumbers, number);
  return found == kTypeNumbers.end() ? ElementType::kUnknown
                                     : static_cast<ElementType>(found - kTypeNumbers.begin());
}

}  // namespace opmeter::tensorflow
