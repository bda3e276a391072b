#pragma once

#include <algorithm>
#include <cstdint>
#include <string>
#include <vector>

#include "core/tensor/tensor.h"

// A decoder generates a token at a time, and keeps a KV cache from each step for the next.
namespace opmeter {

struct DecoderInput {
  enum class Role : std::uint8_t {
    kTokens,
    kEmbeddings,  // Of the step's tokens, in place of their ids.
    kPositions,
    kMask,  // Over the past and the step's tokens.
    kCache,
    kEncoderCache,  // Cross-attention's keys and values, which only the first step computes.
    kEncoderStates,
    kEncoderMask,
    kCacheSwitch,  // Whether a merged decoder is to use its cache.
    kLogitsToKeep,
  };
  static constexpr std::int32_t kNoAxis = -1;

  std::string name;
  Role role{};
  ElementType type{};
  Shape shape;  // For a batch of one.
  // The axis whose size the role and the step decide. A recurrent layer's cache has none.
  std::int32_t length_axis = kNoAxis;
  std::string output;  // For a cache, the output that is its value in the next step.

  bool is_cache() const { return role == Role::kCache || role == Role::kEncoderCache; }
};

struct Decoder {
  std::int64_t vocabulary = 0;
  std::int64_t longest_context = 0;  // 0 if unknown.
  std::int64_t encoder_length = 0;   // 0 if the decoder follows no encoder.
  // Some exports have a file for each phase. `partner` is the other file's name, if it is there.
  bool prefills = true;
  bool decodes = true;
  std::string partner;

  // The rest is for a runtime that leaves the cache to its caller.
  std::vector<DecoderInput> inputs;
  std::string logits;
  bool can_share_cache = false;  // A cache's input and its output can be one buffer.
  bool shares_cache = false;

  // If not, some of its inputs are made up even where its tokens are real.
  bool takes_only_text() const {
    return encoder_length == 0 &&
           std::ranges::count(inputs, DecoderInput::Role::kEmbeddings, &DecoderInput::role) == 0;
  }
};

}  // namespace opmeter
