#pragma once

#include <string_view>
#include <vector>

// What ONNX Runtime's optimisers may turn source nodes into. These are possibilities, on any
// machine: which of them happened is read from the graph or the profile.
namespace opmeter::link {

class Fusion {
 public:
  using Types = std::vector<std::string_view>;

  // For an executed operator of this type.
  explicit Fusion(std::string_view type);

  // The core is the one source node that such an operator always stands for.
  bool MayHaveCore(std::string_view type) const;
  bool MayAbsorbBefore(std::string_view type) const;
  bool MayAbsorbAfter(std::string_view type) const;
  bool MayAbsorb(std::string_view type) const {
    return MayAbsorbBefore(type) || MayAbsorbAfter(type);
  }
  // Whether it may add another operator's result to its own, as a convolution does a residual.
  bool MayAddResidual() const { return adds_residual_; }
  // The same for types that compete for the same cores.
  std::string_view kind() const { return cores_.back(); }

 private:
  Types cores_;
  const Types* before_;
  const Types* after_;
  bool adds_residual_ = false;
};

// Convolutions and matrix products.
bool IsProduct(std::string_view type);
// Whether the runtime made this node's or tensor's name when it expanded a function, or an If with
// a constant condition.
bool IsFromExpansion(std::string_view name);
// Layout changes, copies and casts: what a runtime adds of its own.
bool MayBeInserted(std::string_view type);
// The same, where the type or the generated name leaves no doubt.
bool LooksInserted(std::string_view name, std::string_view type);

}  // namespace opmeter::link
