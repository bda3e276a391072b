#pragma once

#include <algorithm>
#include <array>
#include <string_view>

#include "base/hash.h"
#include "base/text_buffer.h"
#include "runtimes/llamacpp/abi.h"

// What `run` and a recording both call the nodes of llama.cpp's graphs.
namespace opmeter::llamacpp {

// Such a node does no work.
inline bool IsView(std::string_view type) {
  return type == "NONE" || type == "VIEW" || type == "RESHAPE" || type == "PERMUTE" ||
         type == "TRANSPOSE";
}

// Newer versions also show the nodes of a branch that is not taken, and flag all others.
class WorkFinder {
 public:
  bool DoesWork(const abi::Tensor& node, std::string_view type) {
    constexpr std::int32_t kIsComputed = 16;
    const bool is_flagged = (node.flags & kIsComputed) != 0;
    has_flags_ |= is_flagged;
    return is_flagged == has_flags_ && !IsView(type);
  }

 private:
  bool has_flags_ = false;
};

// Names a graph's nodes, which it must see in order. A node that uses one of the file's weights has
// that weight's name. Any other has ggml's name after its block's, as in "blk.3.kq".
class NodeNamer {
 public:
  // The result lasts until the next call.
  std::string_view NameOf(const abi::Tensor& node, std::string_view type) {
    size_ = 0;
    for (const abi::Tensor* source : {node.sources[0], node.sources[1]}) {
      const std::string_view weight = source == nullptr ? "" : OwnName(*source);
      if (!weight.ends_with(".weight") && !weight.ends_with(".bias")) continue;
      EnterBlock(weight.starts_with(kBlock) ? Digits(After(weight, kBlock.size())) : "");
      Append(weight);
      // A model may use its embedding's weights again for its output projection.
      if (type == "MUL_MAT" && weight.starts_with("token_embd")) Append(" (output)");
      return Numbered(type);
    }
    std::string_view word = TakeBlock(OwnName(node));
    // Older versions give attention's two products no name.
    if (word.empty() && type == "MUL_MAT" && node.sources[0] != nullptr) {
      const std::string_view operand = OwnName(*node.sources[0]);
      word = operand.starts_with("cache_k_l")   ? "kq"
             : operand.starts_with("cache_v_l") ? "kqv"
                                                : "";
    }
    if (block_[0] != '\0') {
      for (const std::string_view part : {kBlock, std::string_view(block_.data()), {"."}})
        Append(part);
    }
    Append(word.empty() ? type : word);
    return Numbered(type);
  }

 private:
  static constexpr std::string_view kBlock = "blk.";

  static std::string_view Digits(std::string_view text) {
    return FirstOf(text, text.find_first_not_of("0123456789"));
  }

  // A copy on a device is named "CUDA0#NAME#0", and a view "NAME (view)".
  static std::string_view OwnName(const abi::Tensor& tensor) {
    std::string_view name(tensor.name.data());
    if (const std::size_t mark = name.find('#'); mark != name.npos) name = After(name, mark + 1);
    return FirstOf(name, name.find_first_of("# "));
  }

  // ggml ends a name with "-3" or "_l3" in block 3. It numbers the nodes that have no name, and
  // those stay in the block of the node before them.
  std::string_view TakeBlock(std::string_view name) {
    if (name.empty() || name.starts_with("node_") || name.starts_with("leaf_")) return "";
    const std::string_view word = FirstOf(name, name.find_last_not_of("0123456789") + 1);
    const std::size_t mark = word.size() == name.size() ? 0
                             : word.ends_with('-')      ? 1
                             : word.ends_with("_l")     ? 2
                                                        : 0;
    EnterBlock(mark == 0 ? "" : After(name, word.size()));
    return mark == 0 ? name : FirstOf(word, word.size() - mark);
  }

  void EnterBlock(std::string_view number) {
    if (number == block_.data()) return;
    block_ = {};
    std::ranges::copy(FirstOf(number, block_.size() - 1), block_.begin());
    seen_count_ = 0;
  }

  void Append(std::string_view text) {
    for (const char letter : FirstOf(text, text_.size() - size_)) text_[size_++] = letter;
  }

  // The second node of one name and type in a block ends in "#2".
  std::string_view Numbered(std::string_view type) {
    const std::uint64_t key = Hash({text_.data(), size_}, Hash(type));
    const auto earlier = std::count(seen_.begin(), seen_.begin() + seen_count_, key);
    if (seen_count_ < seen_.size()) seen_[seen_count_++] = key;
    if (earlier > 0) Append(TextBuffer().Print("#%d", static_cast<int>(earlier) + 1).view());
    return {text_.data(), size_};
  }

  std::array<char, 96> text_{};
  std::size_t size_ = 0;
  std::array<char, 8> block_{};  // Its number, or empty outside the blocks.
  std::array<std::uint64_t, 256> seen_{};
  std::size_t seen_count_ = 0;
};

}  // namespace opmeter::llamacpp
