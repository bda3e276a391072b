#pragma once

#include <algorithm>
#include <initializer_list>
#include <string>
#include <string_view>

namespace opmeter::tensorflow {

inline bool IsOneOf(std::string_view word, std::initializer_list<std::string_view> words) {
  return std::ranges::find(words, word) != words.end();
}

// An input that only orders two nodes is written "^node".
inline bool IsControl(std::string_view input) { return input.starts_with('^'); }

// "node", for "node", "node:1" or "^node".
inline std::string_view NodeOf(std::string_view input) {
  if (IsControl(input)) input.remove_prefix(1);
  return input.substr(0, input.find(':'));
}

// "node:0" for "node". A function writes "node:argument:1", which becomes "node:1".
inline std::string TensorName(std::string_view input) {
  const std::size_t colon = input.rfind(':');
  return std::string(NodeOf(input)).append(colon == input.npos ? ":0" : input.substr(colon));
}

inline bool IsVariable(std::string_view type) {
  return IsOneOf(type, {"VarHandleOp", "Variable", "VariableV2"});
}

inline bool IsCall(std::string_view type) {
  return IsOneOf(type, {"PartitionedCall", "StatefulPartitionedCall"});
}

inline bool IsLoop(std::string_view type) { return IsOneOf(type, {"While", "StatelessWhile"}); }

inline bool IsBranch(std::string_view type) {
  return IsOneOf(type, {"If", "StatelessIf", "Case", "StatelessCase"});
}

}  // namespace opmeter::tensorflow
