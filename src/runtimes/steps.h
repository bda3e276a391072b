#pragma once

#include <cstdint>
#include <cstring>
#include <span>
#include <vector>

#include "base/result.h"
#include "core/tensor/tensor.h"

namespace opmeter {

// The inputs of a decoder's session, on every runtime. `tokens` has a row of ids for each step, and
// `past` is the length of a made-up cache before the first step. Each run takes the next row, and
// after the last row the cache goes back to `past`. The one output is the last position's `logits`.
class Steps {
 public:
  static constexpr const char* kTokens = "tokens";
  static constexpr const char* kPast = "past";
  static constexpr const char* kLogits = "logits";

  static const std::vector<TensorSpec>& Specs() {
    static const std::vector<TensorSpec> kSpecs = {{kTokens, ElementType::kInt32, {{}, {}}},
                                                   {kPast, ElementType::kInt64}};
    return kSpecs;
  }

  // Ids wrap round the vocabulary, since two models that are compared get the same ones.
  static Result<Steps> From(const std::vector<Tensor>& inputs, std::int64_t vocabulary) {
    OPMETER_CHECK(inputs.size() == 2 && inputs[0].shape.size() == 2 && !inputs[0].bytes.empty() &&
                  inputs[1].bytes.size() == sizeof past_ && vocabulary > 0);
    Steps steps;
    steps.length_ = inputs[0].shape[1];
    steps.ids_.resize(inputs[0].bytes.size() / sizeof(std::int32_t));
    std::memcpy(steps.ids_.data(), inputs[0].bytes.data(), inputs[0].bytes.size());
    std::memcpy(&steps.past_, inputs[1].bytes.data(), sizeof past_);
    for (std::int32_t& id : steps.ids_) id = static_cast<std::int32_t>(id % vocabulary);
    return steps;
  }

  std::int64_t past() const { return past_; }
  // The most tokens that the cache will hold.
  std::int64_t room() const { return past_ + std::ssize(ids_); }
  // The prompt's length for a prefill, and the past's for decode.
  std::int64_t context() const { return past_ > 0 ? past_ : length_; }

  // These three are of the next step.
  bool is_first() const { return next_ == 0; }
  std::int64_t position() const { return past_ + next_; }
  std::span<const std::int32_t> ids() const { return std::span(ids_).subspan(next_, length_); }

  void Advance() { next_ = (next_ + length_) % std::ssize(ids_); }

 private:
  std::vector<std::int32_t> ids_;
  std::int64_t length_ = 0;
  std::int64_t past_ = 0;
  std::int64_t next_ = 0;
};

}  // namespace opmeter
