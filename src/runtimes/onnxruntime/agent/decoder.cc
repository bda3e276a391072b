#include "runtimes/onnxruntime/agent/decoder.h"

#include <algorithm>
#include <random>

#include "core/tensor/elements.h"
#include "runtimes/onnxruntime/agent/values.h"
#include "runtimes/steps.h"

namespace opmeter::onnxruntime {
namespace {

using Role = DecoderInput::Role;
using Value = std::shared_ptr<abi::Value>;

Shape ShapeAt(const DecoderInput& input, std::int64_t length) {
  Shape shape = input.shape;
  if (input.length_axis != DecoderInput::kNoAxis) shape[input.length_axis] = length;
  return shape;
}

// The first `period` values come from `value_at`, and then repeat, since a cache has millions.
Tensor Filled(const DecoderInput& input, std::int64_t length, std::size_t period, auto value_at) {
  Tensor tensor{input.name, input.type, ShapeAt(input, length)};
  tensor.bytes.resize(ByteSize(tensor.type, tensor.shape).value_or(0));
  const std::size_t size = SizeOf(tensor.type);
  const std::size_t first = std::min(period * size, tensor.bytes.size());
  for (std::size_t i = 0; i < first / size; ++i) SetElement(tensor, i, value_at(i));
  for (std::size_t at = first; at < tensor.bytes.size(); at += first)
    tensor.bytes.copy(&tensor.bytes[at], std::min(first, tensor.bytes.size() - at));
  return tensor;
}

Tensor Constant(const DecoderInput& input, std::int64_t length, double value) {
  return Filled(input, length, 64, [value](std::size_t /*place*/) { return value; });
}

Tensor MadeUp(const DecoderInput& input, std::int64_t length, std::uint32_t seed = 1) {
  constexpr std::size_t kPeriod = 4099;
  std::minstd_rand random(seed);
  return Filled(input, length, kPeriod, [&](std::size_t /*place*/) {
    return static_cast<double>(random()) / std::minstd_rand::max() - 0.5;
  });
}

class DecoderSession final : public OrtSession {
 public:
  DecoderSession(LoadedModel model, Decoder decoder)
      : OrtSession(std::move(model)),
        decoder_(std::move(decoder)),
        has_switch_(std::ranges::count(decoder_.inputs, Role::kCacheSwitch, &DecoderInput::role) >
                    0) {
    for (const DecoderInput& input : decoder_.inputs) names_.push_back(input.name.c_str());
  }

  const std::vector<TensorSpec>& inputs() const override { return Steps::Specs(); }
  bool serves_many_callers() const override { return false; }

  Status SetInputs(const std::vector<Tensor>& inputs) override {
    OPMETER_ASSIGN(steps_, Steps::From(inputs, decoder_.vocabulary));
    is_ready_ = false;
    feeds_.assign(names_.size(), {});
    OPMETER_TRY(FindDevice());
    for (std::size_t i = 0; i < feeds_.size(); ++i) {
      const DecoderInput& input = decoder_.inputs[i];
      feeds_[i].output = PlaceOf(input.output);
      OPMETER_ASSIGN(feeds_[i].start, StartOf(input));
    }
    logits_ = PlaceOf(decoder_.logits);
    OPMETER_CHECK(logits_ < output_names().size());
    return {};
  }

  Status Ready() override {
    if (is_ready_) return {};
    values_.clear();
    outputs_.assign(output_names().size(), nullptr);
    for (std::size_t i = 0; i < feeds_.size(); ++i) {
      const DecoderInput& input = decoder_.inputs[i];
      Feed& feed = feeds_[i];
      if (feed.start == nullptr) {
        OPMETER_ASSIGN(feed.now, ToValue(library(), InputOfStep(input)));
      } else if (steps_.is_first()) {
        feed.now = feed.start;
      }
      values_.push_back(feed.now.get());
      if (input.role != Role::kCache) continue;
      OPMETER_ASSIGN(outputs_.at(feed.output), RoomForOutput(input, feed));
    }
    is_ready_ = true;
    return {};
  }

  Result<CacheFacts> DescribeCache() override {
    CacheFacts facts{0, decoder_.shares_cache, decoder_.can_share_cache};
    for (const DecoderInput& input : decoder_.inputs) {
      const std::int64_t length =
          input.role == Role::kCache ? steps_.context() : decoder_.encoder_length;
      if (input.is_cache()) facts.bytes += ByteSize(input.type, ShapeAt(input, length)).value_or(0);
    }
    return facts;
  }

 private:
  struct Feed {
    Value start;  // In the first step. Null for an input that each step makes anew.
    Value now;
    std::size_t output = 0;  // The place of a cache's output.
  };

  std::size_t PlaceOf(const std::string& output) const {
    return std::ranges::find(output_names(), output) - output_names().begin();
  }

  bool IsShared(const DecoderInput& input) const {
    return decoder_.shares_cache && input.length_axis != DecoderInput::kNoAxis;
  }

  // An app keeps the cache in the memory of the device that uses it.
  Status FindDevice() {
    if (device_ != nullptr || !library().IsAtLeast(abi::kPlacesVersion)) return {};
    const auto cache = std::ranges::find(decoder_.inputs, Role::kCache, &DecoderInput::role);
    if (cache == decoder_.inputs.end()) return {};
    OPMETER_ASSIGN(const abi::MemoryInfo* const place, DeviceOfInput(cache->name));
    if (place == nullptr) return {};
    OPMETER_ASSIGN(
        device_, library().Create(abi::kReleaseAllocator, abi::kCreateAllocator, handle(), place));
    return {};
  }

  // A device's time does not depend on the values, so a cache there is left as it was allocated.
  Result<Owned<abi::Value>> NewCache(const DecoderInput& input, std::int64_t length) const {
    if (input.length_axis == DecoderInput::kNoAxis)
      return ToValue(library(), Constant(input, 0, 0));
    return device_ != nullptr && length > 0
               ? NewValue(library(), device_.get(), input.type, ShapeAt(input, length))
               : ToValue(library(), MadeUp(input, length));
  }

  Result<Value> StartOf(const DecoderInput& input) const {
    const std::int64_t encoded = decoder_.encoder_length;
    Value value;
    if (input.role == Role::kCache) {
      OPMETER_ASSIGN(value, NewCache(input, IsShared(input) ? steps_.room() : steps_.past()));
    } else if (input.role == Role::kEncoderCache) {
      OPMETER_ASSIGN(value, NewCache(input, has_switch_ && steps_.past() == 0 ? 0 : encoded));
    } else if (input.role == Role::kEncoderStates) {
      OPMETER_ASSIGN(value, ToValue(library(), MadeUp(input, encoded)));
    } else if (input.role == Role::kEncoderMask || input.role == Role::kLogitsToKeep) {
      OPMETER_ASSIGN(value, ToValue(library(), Constant(input, encoded, 1)));
    }
    return value;
  }

  Tensor InputOfStep(const DecoderInput& input) const {
    const std::span<const std::int32_t> ids = steps_.ids();
    const std::int64_t length = std::ssize(ids);
    const std::int64_t position = steps_.position();
    if (input.role == Role::kMask) return Constant(input, position + length, 1);
    if (input.role == Role::kCacheSwitch) return Constant(input, 0, position > 0 ? 1 : 0);
    if (input.role == Role::kEmbeddings) return MadeUp(input, length, ids[0] + 1);
    return Filled(input, length, ids.size(), [&](std::size_t place) {
      return input.role == Role::kTokens
                 ? ids[place]
                 : static_cast<double>(position) + static_cast<double>(place);
    });
  }

  // Null lets the runtime allocate the output, which it does in the host's memory.
  Result<Value> RoomForOutput(const DecoderInput& input, const Feed& feed) const {
    if (IsShared(input)) return feed.now;
    if (device_ == nullptr) return Value();
    const Shape shape = ShapeAt(input, steps_.position() + std::ssize(steps_.ids()));
    OPMETER_ASSIGN(Value value, NewValue(library(), device_.get(), input.type, shape));
    return value;
  }

  Status RunWith(const abi::RunOptions* options, std::vector<Tensor>* kept) override {
    OPMETER_TRY(Ready());
    is_ready_ = false;
    std::vector<abi::Value*> made(outputs_.size());
    std::ranges::transform(outputs_, made.begin(), &Value::get);
    OPMETER_TRY(Call(options, names_, values_, made));
    for (std::size_t i = 0; i < made.size(); ++i) {
      if (outputs_[i] == nullptr) outputs_[i].reset(made[i], library()[abi::kReleaseValue]);
    }
    // The branch that uses the cache gives an empty tensor in place of the encoder's.
    const bool has_encoded = has_switch_ && steps_.position() == 0;
    for (std::size_t i = 0; i < feeds_.size(); ++i) {
      const Role role = decoder_.inputs[i].role;
      if (role == Role::kCache || (role == Role::kEncoderCache && has_encoded))
        feeds_[i].now = outputs_.at(feeds_[i].output);
    }
    if (kept != nullptr) {
      OPMETER_ASSIGN(kept->emplace_back(), LastLogits());
    }
    outputs_.clear();
    steps_.Advance();
    return {};
  }

  Result<Tensor> LastLogits() const {
    OPMETER_ASSIGN(const Tensor all, FromValue(library(), outputs_[logits_].get()));
    OPMETER_CHECK(IsFloat(all.type) && !all.shape.empty() && !all.bytes.empty());
    const auto count = static_cast<std::size_t>(all.shape.back());
    const std::size_t first = all.bytes.size() / SizeOf(all.type) - count;
    Tensor last{Steps::kLogits,
                ElementType::kFloat32,
                {all.shape.back()},
                std::string(count * sizeof(float), '\0')};
    for (std::size_t i = 0; i < count; ++i) SetElement(last, i, GetElement(all, first + i));
    return last;
  }

  Decoder decoder_;
  bool has_switch_;
  std::vector<const char*> names_;
  std::shared_ptr<abi::Allocator> device_;  // Null if the cache is in the host's memory.
  Steps steps_;
  std::vector<Feed> feeds_;  // One for each of the decoder's inputs.
  std::size_t logits_ = 0;

  // Of the next run.
  bool is_ready_ = false;
  std::vector<const abi::Value*> values_;
  std::vector<Value> outputs_;
};

}  // namespace

std::unique_ptr<OrtSession> MakeDecoderSession(LoadedModel model, Decoder decoder) {
  return std::make_unique<DecoderSession>(std::move(model), std::move(decoder));
}

}  // namespace opmeter::onnxruntime
