#include "core/profile/work.h"

#include <algorithm>
#include <charconv>

#include "core/profile/words.h"

namespace opmeter::work {
namespace {

// Indices, masks and shapes are moved, but are no part of the model's arithmetic.
bool IsComputedIn(std::string_view type) {
  return type.find("float") != std::string_view::npos || IsIn(" int8 uint8 int16 ", type);
}

// ONNX's, and then TFLite's.
constexpr std::string_view kUndercounted =
    " Acos Asin Atan BiasGelu BiasSoftmax Celu Cos Cosh Elu Erf Exp FastGelu Gelu Log LogSoftmax "
    "Mish Mod Pow QLinearSigmoid QLinearSoftmax QuickGelu ReduceLogSumExp Resize Selu Sigmoid Sin "
    "Sinh Softmax Softplus Tan Tanh Upsample "
    "COS ELU EXP FLOOR_MOD GELU LOG LOGISTIC LOG_SOFTMAX POW RESIZE_BILINEAR SIN SOFTMAX TANH ";

}  // namespace

const Operand& At(std::span<const Operand> operands, std::size_t position) {
  static const Operand kMissing;
  return position < operands.size() ? operands[position] : kMissing;
}

double Size(const Operand& operand, std::ptrdiff_t axis) {
  const std::ptrdiff_t rank = std::ssize(operand.shape);
  if (axis < 0) axis += rank;
  if (axis < 0 || axis >= rank || operand.shape[axis] < 0) return kUnknown;
  return static_cast<double>(operand.shape[axis]);
}

double Elements(const Operand& operand) {
  double elements = operand.type.empty() ? kUnknown : 1;
  for (std::ptrdiff_t axis = 0; axis < std::ssize(operand.shape); ++axis)
    elements *= Size(operand, axis);
  return elements;
}

double ElementBytes(std::string_view type) {
  if (type == "bool") return 1;
  type.remove_prefix(std::min(type.find_first_of("123456789"), type.size()));
  std::uint8_t bits = 0;
  std::from_chars(type.data(), type.data() + type.size(), bits);
  return bits == 0 ? kUnknown : bits / 8.0;
}

double Bytes(const Operand& operand) { return Elements(operand) * ElementBytes(operand.type); }

FlowTensor ToFlow(const std::string& name, const Operand& operand, bool is_result) {
  std::string shape;
  for (const std::int64_t size : operand.shape)
    shape += (shape.empty() ? "" : "x") + std::to_string(size);
  const double bytes = Bytes(operand);
  if (operand.type == "string" || !(bytes >= 0 && bytes < kMostFlowBytes) ||
      !(ElementBytes(operand.type) > 0))
    return {name, name, "", 0, is_result};
  return {name, name, shape.empty() ? "scalar" : shape, static_cast<std::uint64_t>(bytes),
          is_result};
}

double Bytes(const Operands& operands) {
  double bytes = operands.outputs.empty() ? kUnknown : 0;
  for (const Operand& input : operands.inputs) bytes += Bytes(input);
  for (const Operand& output : operands.outputs) bytes += Bytes(output);
  return bytes;
}

Arithmetic ArithmeticOf(std::string_view type) {
  if (type == "float64") return Arithmetic::kFloat64;
  if (type.ends_with("float16")) return Arithmetic::kFloat16;
  return type.find("int") != std::string_view::npos && ElementBytes(type) <= 2
             ? Arithmetic::kInt8
             : Arithmetic::kFloat32;
}

std::optional<Work> Checked(const Work& work) {
  constexpr double kMost = 1e24;
  const auto is_amount = [](double amount) { return amount >= 0 && amount <= kMost; };
  return is_amount(work.flops) && is_amount(work.bytes) ? std::optional(work) : std::nullopt;
}

std::optional<Work> Count(Pattern pattern, double flops, const Operands& operands) {
  if (pattern == Pattern::kView) return Work();
  const Operand& input = At(operands.inputs, 0);
  const Operand& output = At(operands.outputs, 0);
  Work work{.bytes = Bytes(operands)};
  if (pattern == Pattern::kPick) {
    for (const Operand& table : operands.inputs)
      work.bytes -= std::max(Elements(table) - Elements(output), 0.0) * ElementBytes(table.type);
  }
  // An operator that converts between floats and integers computes in the float type.
  const std::string& type = output.type.starts_with("float") ? output.type : input.type;
  if (flops > 0 && IsComputedIn(type)) {
    work.flops = flops * Elements(pattern == Pattern::kReduce ? input : output);
    work.arithmetic = ArithmeticOf(type);
  }
  return Checked(work);
}

std::optional<Work> Count(std::span<const Rule> rules, std::string_view type,
                          const Operands& operands) {
  for (const Rule& rule : rules) {
    if (!IsIn(rule.types, type)) continue;
    std::optional<Work> work = Count(rule.pattern, rule.flops, operands);
    if (work) work->is_undercounted = IsIn(kUndercounted, type);
    return work;
  }
  return std::nullopt;
}

OperandsIndex::OperandsIndex(Table<OpId, Operator>& operators) : operators_(operators) {
  for (const OpId op : operators.ids()) {
    const std::vector<Operands>& all = operators[op].operands;
    for (std::size_t i = 0; i < all.size(); ++i) places_[{op, all[i].shape}] = i;
  }
}

void OperandsIndex::Add(OpId op, Operands more) {
  std::vector<Operands>& all = operators_[op].operands;
  const auto [place, is_new] = places_.try_emplace({op, more.shape}, all.size());
  if (is_new) {
    all.push_back(std::move(more));
    return;
  }
  Operands& operands = all[place->second];
  if (std::ranges::equal(operands.outputs, more.outputs, {}, &Operand::shape, &Operand::shape))
    return;
  operands.outputs.clear();
  const bool is_view =
      operands.work && operands.work->bytes == 0 && more.work && more.work->bytes == 0;
  if (!is_view) operands.work.reset();
}

}  // namespace opmeter::work
