#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <string_view>

#include "app/wire/recording.h"

// How shapes are sorted into classes. The keys are stored, and are compared between processes, so
// they are part of the format.
namespace opmeter::wire {

// No key is 0.
struct ShapeClasses {
  Word elements = 0;  // Of all inputs.
  Word fine = 0;      // Shapes agree in this if each input's size is in the same quarter octave.
  Word group = 0;     // They agree in this if each input's size is in the same octave.
  std::uint16_t coarse = 0;  // They agree in this if their total size is in the same octave.
  RunPhase phase{};
  std::uint32_t tokens = 0;  // Of all the sequences in a decoder's run.

  // The other keys already tell a decoder's phases apart, by the number of its tokens.
  void SetPhase(RunPhase own) {
    phase = own;
    coarse |= static_cast<std::uint16_t>(own) << 8;
  }
};

// `shape` is as in "1x3x48x192, scalar". An app may give other words, which then tell classes
// apart.
inline ShapeClasses ClassesOf(std::string_view shape) {
  constexpr Word kMost = Word{1} << 31;
  ShapeClasses classes{.fine = 1, .group = 2};
  const auto mix = [&classes](Word fine, Word group) {
    constexpr Word kOdd = 0x9e3779b97f4a7c15;
    classes.fine = std::rotl((classes.fine ^ fine) * kOdd, 29);
    classes.group = std::rotl((classes.group ^ group) * kOdd, 29);
  };
  const auto octave = [](Word size) -> Word {
    return size == 0 ? 0 : std::bit_width(size - 1) + 1;
  };
  Word size = 1;
  for (std::size_t i = 0; i <= shape.size(); ++i) {
    const auto is_digit = [&] { return i < shape.size() && shape[i] >= '0' && shape[i] <= '9'; };
    if (is_digit()) {
      Word number = 0;
      for (; is_digit(); ++i) number = std::min(number * 10 + (shape[i] - '0'), kMost);
      size = std::min(size * number, kMost);
    }
    if (i == shape.size() || shape[i] == ',') {
      const Word step = octave(size);
      mix(size <= 8 ? size : 4 * step + ((size - 1) >> (step - 4) & 3), step);
      classes.elements += size;
      size = 1;
    } else if (shape[i] != 'x' && shape[i] != ' ') {
      const Word letter = 256 + static_cast<unsigned char>(shape[i]);
      mix(letter, letter);
    }
  }
  // The two hashes are made odd, and the coarse key is even, so that no key is both kinds.
  return {classes.elements, classes.fine | 1, classes.group | 1,
          static_cast<std::uint16_t>(2 * octave(classes.elements) + 2)};
}

}  // namespace opmeter::wire
