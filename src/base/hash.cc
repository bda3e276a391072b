#include "base/hash.h"

#include <array>
#include <bit>
#include <cstring>

namespace opmeter {
namespace {

constexpr std::array<std::uint64_t, 5> kPrimes = {0x9e3779b185ebca87, 0xc2b2ae3d27d4eb4f,
                                                  0x165667b19e3779f9, 0x85ebca77c2b2ae63,
                                                  0x27d4eb2f165667c5};

template <typename Word>
std::uint64_t Take(std::string_view& bytes) {
  Word word{};
  std::memcpy(&word, &bytes.front(), sizeof word);
  bytes.remove_prefix(sizeof word);
  return word;
}

std::uint64_t Mix(std::uint64_t sum, std::uint64_t word) {
  return std::rotl(sum + word * kPrimes[1], 31) * kPrimes[0];
}

std::uint64_t TakeStripes(std::string_view& bytes, std::uint64_t seed) {
  std::array sums = {seed + kPrimes[0] + kPrimes[1], seed + kPrimes[1], seed, seed - kPrimes[0]};
  while (bytes.size() >= sizeof sums) {
    for (std::uint64_t& sum : sums) sum = Mix(sum, Take<std::uint64_t>(bytes));
  }
  std::uint64_t hash = std::rotl(sums[0], 1) + std::rotl(sums[1], 7) + std::rotl(sums[2], 12) +
                       std::rotl(sums[3], 18);
  for (const std::uint64_t sum : sums) hash = (hash ^ Mix(0, sum)) * kPrimes[0] + kPrimes[3];
  return hash;
}

}  // namespace

std::uint64_t Hash(std::string_view bytes, std::uint64_t seed) {
  std::uint64_t hash = bytes.size();
  hash += bytes.size() >= 32 ? TakeStripes(bytes, seed) : seed + kPrimes[4];
  while (bytes.size() >= 8)
    hash = std::rotl(hash ^ Mix(0, Take<std::uint64_t>(bytes)), 27) * kPrimes[0] + kPrimes[3];
  if (bytes.size() >= 4)
    hash = std::rotl(hash ^ Take<std::uint32_t>(bytes) * kPrimes[0], 23) * kPrimes[1] + kPrimes[2];
  while (!bytes.empty())
    hash = std::rotl(hash ^ Take<std::uint8_t>(bytes) * kPrimes[4], 11) * kPrimes[0];
  hash = (hash ^ hash >> 33) * kPrimes[1];
  hash = (hash ^ hash >> 29) * kPrimes[2];
  return hash ^ hash >> 32;
}

}  // namespace opmeter
