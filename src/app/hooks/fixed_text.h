#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstdlib>
#include <span>
#include <string_view>

#include "app/recorder/names.h"
#include "base/text_buffer.h"

namespace opmeter::hooks {

// Text that is built in each run, so on the stack. What does not fit is dropped.
class FixedText {
 public:
  FixedText& Append(std::string_view text) {
    for (const char letter : FirstOf(text, bytes_.size() - size_)) bytes_[size_++] = letter;
    return *this;
  }
  FixedText& Append(std::int64_t number) {
    // std::to_chars has a table that would keep a plugin from being unloaded, and snprintf costs
    // microseconds in each run, since the model has pushed its code out of the caches.
    if (number < 0) Append("-");
    std::array<char, 19> digits;
    auto* first = digits.data() + digits.size();
    do {
      *--first = static_cast<char>('0' + std::abs(number % 10));
    } while ((number /= 10) != 0);
    return Append({first, digits.data() + digits.size()});
  }

  // One more input, as in "1x3x48x192, scalar".
  template <typename Size>
  void AppendShape(std::span<const Size> sizes) {
    if (size_ > 0) Append(", ");
    if (sizes.empty()) Append("scalar");
    for (const Size& size : sizes)
      Append(&size == sizes.data() ? "" : "x").Append(std::int64_t{size});
  }

  std::string_view view() const { return {bytes_.data(), size_}; }

 private:
  std::array<char, wire::kLongestShape> bytes_;
  std::size_t size_ = 0;
};

struct OperatorName {
  std::string_view name;
  std::string_view type;
  std::string_view backend;
  std::uint16_t event_type;
  std::uint64_t key;
};

inline std::uint32_t RowOf(recorder::Recording& recording, std::uint16_t model,
                           const OperatorName& op) {
  constexpr std::string_view kNul("\0", 1);
  constexpr std::size_t kLongest = recorder::kLongestName - 200;
  FixedText text;
  text.Append(FirstOf(op.name, kLongest))
      .Append(kNul)
      .Append(op.type)
      .Append(kNul)
      .Append(op.backend);
  return recorder::RowOf(recording,
                         {wire::Kind::kOperator, text.view(), model, op.event_type, op.key});
}

}  // namespace opmeter::hooks
