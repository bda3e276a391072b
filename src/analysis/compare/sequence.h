#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

namespace opmeter {

// The pairs, in order, whose scores have the highest sum. A score of 0 forbids a pair. Sequences
// whose lengths multiply to over 50 million give none.
std::vector<std::pair<std::size_t, std::size_t>> AlignSequences(std::size_t first,
                                                                std::size_t second, auto score) {
  constexpr std::size_t kMostCells = 50'000'000;
  const std::size_t width = second + 1;
  if ((first + 1) * width > kMostCells) return {};
  std::vector<std::int32_t> best((first + 1) * width);  // From each place to the ends.
  for (std::size_t i = first; i-- > 0;) {
    for (std::size_t j = second; j-- > 0;) {
      const std::size_t at = i * width + j;
      best[at] = std::max({best[at + 1], best[at + width], best[at + width + 1] + score(i, j)});
    }
  }
  std::vector<std::pair<std::size_t, std::size_t>> pairs;
  for (std::size_t i = 0, j = 0; i < first && j < second;) {
    const std::size_t at = i * width + j;
    if (const int gain = score(i, j); gain > 0 && best[at] == best[at + width + 1] + gain) {
      pairs.emplace_back(i++, j++);
    } else {
      ++(best[at] == best[at + width] ? i : j);
    }
  }
  return pairs;
}

}  // namespace opmeter
