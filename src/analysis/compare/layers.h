#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "analysis/summary.h"

namespace opmeter {

inline constexpr std::size_t kNoLayer = SIZE_MAX;

// An operator, with what matching needs to know of it. It points into a profile and its summary.
struct Layer {
  const OperatorSummary* op = nullptr;
  std::vector<const SourceNode*> nodes;  // Only where the link is sure.
  std::string_view type;                 // The model's word for it, or else the runtime's.
  std::string_view family;
  std::string_view shape;
  std::span<const std::int64_t> weights;  // The shape of its main node's weights, if known.
  std::string module;                     // Its main node's module path, in one spelling.
  std::uint32_t flow = 0;                 // Its main node's place in the graph; 0 if unknown.
  bool is_helper = false;                 // It only quantises, dequantises or casts.

  // The layers that make its inputs and use its outputs, by the model's tensors. Where the model is
  // not known, its neighbours in time.
  std::vector<std::size_t> before;
  std::vector<std::size_t> after;

  std::string_view name() const { return op->link == Link::kAmbiguous ? op->name : op->label; }
};

// In the order in which they first ran.
std::vector<Layer> LayersOf(const Profile& profile, const Summary& summary);

}  // namespace opmeter
