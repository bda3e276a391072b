#pragma once

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>

namespace opmeter::trace_json {

// Comparing these with a character compares every byte at once.
using Bytes = unsigned char __attribute__((vector_size(16)));

inline constexpr std::size_t kMaskWidth = 64;

inline Bytes BytesAt(const char* at) {
  Bytes bytes;
  std::memcpy(&bytes, at, sizeof bytes);
  return bytes;
}

// One bit for each byte of a comparison's result.
inline std::uint64_t BitsOf(auto hits) {
#ifdef __SSE2__
  using Chars = char __attribute__((vector_size(16)));
  return static_cast<unsigned>(__builtin_ia32_pmovmskb128(std::bit_cast<Chars>(hits)));
#else
  static_assert(std::endian::native == std::endian::little);
  // Multiplying gathers one bit of each byte into the top byte.
  const auto gather = [](std::uint64_t half) {
    return ((half & 0x8040201008040201) * 0x0101010101010101) >> 56;
  };
  const auto halves = std::bit_cast<std::array<std::uint64_t, 2> >(hits);
  return gather(halves[0]) | gather(halves[1]) << 8;
#endif
}

// One bit for each of kMaskWidth places. `test` compares the Bytes at the address that it is given.
[[gnu::always_inline]] inline std::uint64_t MaskOf(const char* at, auto test) {
  return BitsOf(test(at)) | BitsOf(test(at + 16)) << 16 | BitsOf(test(at + 32)) << 32 |
         BitsOf(test(at + 48)) << 48;
}

}  // namespace opmeter::trace_json
