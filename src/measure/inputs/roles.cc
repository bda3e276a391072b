#include "measure/inputs/roles.h"

#include <algorithm>
#include <cctype>
#include <ranges>
#include <set>
#include <utility>

namespace opmeter {
namespace {

// "pastKeyValues.0.key" has past, key and values.
class Words {
 public:
  explicit Words(std::string_view name) {
    std::string word;
    bool after_lower = false;
    for (const unsigned char c : name) {
      if (std::isalpha(c) == 0 || (after_lower && std::isupper(c) != 0)) {
        words_.insert(std::exchange(word, {}));
      }
      if (std::isalpha(c) != 0) word += static_cast<char>(std::tolower(c));
      after_lower = std::islower(c) != 0;
    }
    words_.insert(word);
    words_.erase("");
  }

  bool Any(std::initializer_list<std::string_view> wanted) const {
    return std::ranges::any_of(wanted,
                               [&](std::string_view word) { return words_.contains(word); });
  }
  bool Only(std::initializer_list<std::string_view> wanted) const {
    return words_.size() == 1 && Any(wanted);
  }
  bool AllAmong(std::initializer_list<std::string_view> allowed) const {
    return std::ranges::all_of(
        words_, [&](const std::string& word) { return std::ranges::count(allowed, word) > 0; });
  }

 private:
  std::set<std::string, std::less<>> words_;
};

}  // namespace

InputRole RoleOf(const TensorSpec& spec) {
  using enum InputRole;
  const Words name(spec.name);
  const bool is_small = spec.dimensions.size() <= 1;
  if (name.Any({"mask", "masks"})) return name.Any({"padding", "pad"}) ? kPaddingMask : kMask;
  if (name.Only({"sr"}) || (name.Any({"sample", "sampling"}) && name.Any({"rate"})))
    return kSampleRate;
  if (IsInteger(spec.type)) {
    if (name.Any({"segment", "segments"}) || (name.Any({"type"}) && name.Any({"token", "ids"}))) {
      return kSegments;
    }
    if (name.Any({"position", "positions"})) return kPositions;
    if (name.Any({"len", "lens", "length", "lengths"}) && !name.Any({"past", "cache", "cached"})) {
      return kLengths;
    }
  }
  if (is_small && name.Any({"past", "cache"}) && !name.Any({"no", "skip", "reset", "clear"}) &&
      (spec.type == ElementType::kBool || name.Any({"use"}))) {
    return kCacheSwitch;
  }
  if (name.Any({"past", "cache", "cached"}) || name.Only({"h", "c", "states"})) return kState;
  // "hidden_states" and "last_hidden_state" are what one part of a model passes to the next.
  if (name.Any({"state"}) &&
      (!name.Any({"hidden"}) || name.AllAmong({"hidden", "state", "in", "input", "prev", "init",
                                               "initial", "rnn", "lstm", "gru"})))
    return kState;
  if (IsInteger(spec.type) && !is_small) return kTokens;
  if (is_small && name.Any({"scale", "scales", "speed", "temperature", "penalty"})) return kFactor;
  if (is_small && name.Any({"threshold", "thresh", "thr", "iou", "conf"})) return kThreshold;
  if (spec.dimensions.size() <= 3 &&
      (name.Any({"audio", "wav", "wave", "waveform", "pcm"}) || spec.name == "input_values")) {
    return kAudio;
  }
  return kData;
}

AxisRole RoleOf(const TensorSpec& spec, std::size_t axis) {
  using enum AxisRole;
  const std::string& text = spec.dimensions[axis].name;
  const Words name(text);
  if (name.Any({"batch"}) || name.Only({"n", "b", "bs"})) return kBatch;
  if (name.Any({"total"}) || (name.Any({"past"}) && text.find('+') != std::string::npos)) {
    return kPastAndLength;
  }
  if (name.Any({"past"})) return kPast;
  const InputRole role = RoleOf(spec);
  const bool is_cache =
      role == InputRole::kState && Words(spec.name).Any({"past", "cache", "cached"});
  if (name.Any({"channel", "channels"})) return kChannels;
  if (name.Any({"height", "width"}) || name.Only({"h", "w"})) return kImageSide;
  if (name.Any({"seq", "sequence", "length", "len", "time", "frames", "samples", "tokens"}))
    return name.Any({"encoder"}) ? kEncoderLength : is_cache ? kPast : kLength;

  const std::size_t rank = spec.dimensions.size();
  if (axis == 0) return role == InputRole::kAudio && rank == 1 ? kLength : kBatch;
  // A cache is [batch, heads, past, size]; a recurrent state is [layers, batch, size].
  if (role == InputRole::kState) {
    const auto free = std::ranges::count_if(spec.dimensions | std::views::drop(1),
                                            [](const Dimension& one) { return !one.size; });
    const bool is_named_width =
        name.Any({"head", "heads", "hidden"}) || (name.Any({"dim"}) && name.Any({"kv", "cache"}));
    if (is_named_width || (rank >= 4 && free > 1 && axis != rank - 2)) return kWidth;
    return rank >= 4 || is_cache ? kPast : kBatch;
  }
  if (rank != 4 || role == InputRole::kMask) return kLength;
  const bool channels_last = spec.dimensions[3].size.value_or(5) <= 4;
  return axis == 1 && !channels_last ? kChannels : kImageSide;
}

bool IsNamed(const Dimension& dimension) {
  return !dimension.name.empty() && dimension.name != "?" && dimension.name != "None" &&
         dimension.name != "-1";
}

}  // namespace opmeter
