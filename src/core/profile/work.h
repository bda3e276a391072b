#pragma once

#include <cstddef>
#include <limits>
#include <map>
#include <optional>
#include <span>
#include <string_view>

#include "core/profile/profile.h"

// What counting an operator's work needs, whichever format its model has.
namespace opmeter::work {

// Amounts are doubles, so that no shape can overflow one. What is missing, negative or of no known
// size is this, which spreads through any formula until Checked refuses it.
inline constexpr double kUnknown = std::numeric_limits<double>::quiet_NaN();

// An operand that is missing has no type.
const Operand& At(std::span<const Operand> operands, std::size_t position);
// A negative axis counts from the end.
double Size(const Operand& operand, std::ptrdiff_t axis);
double Elements(const Operand& operand);
double ElementBytes(std::string_view type);
double Bytes(const Operand& operand);
double Bytes(const Operands& operands);
// Under its own name as its key. A tensor of strings, or of an unknown type, has no bytes.
FlowTensor ToFlow(const std::string& name, const Operand& operand, bool is_result);

// The arithmetic of a kernel that computes in this type.
Arithmetic ArithmeticOf(std::string_view type);

std::optional<Work> Checked(const Work& work);

enum class Pattern : std::uint8_t {
  kView,    // Leaves the elements where they are.
  kMap,     // Has arithmetic for each element of its output.
  kReduce,  // Has arithmetic for each element of its input.
  kPick,    // Like kMap, and reads no more of any input than it writes.
};

struct Rule {
  std::string_view types;  // For IsIn.
  Pattern pattern{};
  double flops = 0;  // An element.
};

std::optional<Work> Count(Pattern pattern, double flops, const Operands& operands);
// Nothing for a type that no rule lists.
std::optional<Work> Count(std::span<const Rule> rules, std::string_view type,
                          const Operands& operands);

// Keeps operators to one set of operands for each shape. It borrows them.
class OperandsIndex {
 public:
  explicit OperandsIndex(Table<OpId, Operator>& operators);

  // Outputs that differ for the same inputs depend on values: neither they nor the work is known.
  void Add(OpId op, Operands more);

 private:
  Table<OpId, Operator>& operators_;
  std::map<std::pair<OpId, ShapeId>, std::size_t> places_;
};

}  // namespace opmeter::work
