#include "runtimes/llamacpp/agent/tracer.h"

#include <algorithm>

#include "core/tensor/tensor.h"

namespace opmeter::llamacpp {
namespace {

constexpr std::string_view kFusedAttention = "FLASH_ATTN_EXT";

std::uint64_t HashSizes(const abi::Tensor& tensor, std::uint64_t seed) {
  return Hash({reinterpret_cast<const char*>(tensor.sizes.data()), sizeof tensor.sizes}, seed);
}

}  // namespace

Tracer::Tracer(const Library& library) : library_(library), type_of_(library[abi::kTypeOfNode]) {}

bool Tracer::Observe(const abi::Tensor* node, bool ask, void* tracer) {
  Tracer& self = *static_cast<Tracer*>(tracer);
  if (!ask) {
    self.Add(*node, Now() - self.node_start_);
    return true;
  }
  if (self.mode_ == Mode::kFlow) self.AddToFlow(*node);
  if (self.mode_ == Mode::kIdle || self.mode_ == Mode::kFlow) return false;
  // To time a view alone, the nodes before it must have been computed.
  const bool is_wanted =
      self.finder_.DoesWork(*node, self.type_of_(node)) || self.mode_ == Mode::kViews;
  if (is_wanted) self.node_start_ = Now();
  return is_wanted;
}

void Tracer::Begin(std::int64_t keys) {
  keys_ = keys;
  namer_ = {};
  runs_.emplace_back();
  mode_ = Mode::kWork;
  run_start_ = Now();
}

void Tracer::End() {
  runs_.back().duration = Now() - run_start_;
  mode_ = Mode::kIdle;
}

void Tracer::BeginFlow() {
  namer_ = {};
  mode_ = Mode::kFlow;
}

std::vector<FlowStep> Tracer::EndFlow() {
  mode_ = Mode::kIdle;
  return std::exchange(flow_, {});
}

void Tracer::AddToFlow(const abi::Tensor& node) {
  const auto key_of = [](const abi::Tensor& tensor) {
    return std::to_string(
        reinterpret_cast<std::uintptr_t>(tensor.viewed == nullptr ? &tensor : tensor.viewed));
  };
  const std::string_view type = type_of_(&node);
  if (!finder_.DoesWork(node, type)) return;
  FlowStep step{std::string(namer_.NameOf(node, type))};
  for (const abi::Tensor* source : node.sources) {
    if (source == nullptr) continue;
    // ggml's allocator lets a node write over an input that nothing else reads.
    const bool is_reused = source->data == node.data;
    step.reads.insert(is_reused ? step.reads.begin() : step.reads.end(), key_of(*source));
    step.is_view |= is_reused;
  }
  if (node.viewed == nullptr) {
    const TracedTensor tensor = Describe(node);
    step.writes = {{key_of(node), "output of " + step.node, FormatShape(tensor.shape),
                    static_cast<std::uint64_t>(tensor.bytes)}};
  }
  flow_.push_back(std::move(step));
}

Result<Nanos> Tracer::EndCalibration() {
  mode_ = Mode::kIdle;
  if (idle_times_.empty()) return Library::Unknown("node evaluation callback");
  if (!has_known_layout_) return Library::Unknown("tensor layout");
  const auto middle = idle_times_.begin() + std::ssize(idle_times_) / 2;
  std::ranges::nth_element(idle_times_, middle);
  return *middle;
}

void Tracer::Add(const abi::Tensor& node, Nanos duration) {
  const std::string_view type = type_of_(&node);
  if (mode_ == Mode::kViews) {
    if (IsView(type)) idle_times_.push_back(duration);
    const auto& [a, b, c, d] = node.sizes;
    has_known_layout_ &= library_[abi::kNameOfNode](&node) == node.name.data() &&
                         library_[abi::kCountElements](&node) == a * b * c * d;
    return;
  }
  const std::string_view name = namer_.NameOf(node, type);
  std::uint64_t key = HashSizes(node, Hash(name, Hash(type, type == kFusedAttention ? keys_ : 0)));
  for (const abi::Tensor* source : node.sources)
    key = source == nullptr ? key : HashSizes(*source, key);
  const auto [place, is_new] = numbers_.try_emplace(key, std::ssize(numbers_));
  TracedRun& run = runs_.back();
  if (is_new) run.new_nodes.push_back(Describe(node, name, type));
  run.events.push_back({.type = EventType::kOperator,
                        .start = node_start_ - run_start_,
                        .duration = duration,
                        .node = place->second});
}

TracedTensor Tracer::Describe(const abi::Tensor& tensor) const {
  TracedTensor described{library_[abi::kTypeName](tensor.type),
                         {tensor.sizes.rbegin(), tensor.sizes.rend()},
                         static_cast<double>(library_[abi::kBytesOfBlock](tensor.type)) /
                             static_cast<double>(library_[abi::kElementsOfBlock](tensor.type))};
  for (const std::int64_t size : tensor.sizes) described.bytes *= static_cast<double>(size);
  while (described.shape.size() > 2 && described.shape[0] == 1)
    described.shape.erase(described.shape.begin());
  return described;
}

TracedNode Tracer::Describe(const abi::Tensor& node, std::string_view name,
                            std::string_view type) const {
  const bool is_on_host = node.buffer == nullptr || library_[abi::kIsHostBuffer](node.buffer);
  TracedNode described{std::string(name),
                       std::string(type),
                       is_on_host ? "CPU" : library_[abi::kBufferName](node.buffer),
                       {},
                       Describe(node)};
  for (const abi::Tensor* source : node.sources) {
    if (source == nullptr) continue;
    abi::Tensor used = *source;
    // The cache's keys and values are padded, and fused attention passes over the padding.
    if (type == kFusedAttention && (source == node.sources[1] || source == node.sources[2]))
      used.sizes[1] = std::min(used.sizes[1], keys_);
    // A mask may have more rows than there are queries.
    if (source == node.sources[type == kFusedAttention ? 3 : 1] &&
        (type == kFusedAttention || type == "SOFT_MAX"))
      used.sizes[1] = std::min(used.sizes[1], node.sources[0]->sizes[1]);
    described.inputs.push_back(Describe(used));
  }
  return described;
}

}  // namespace opmeter::llamacpp
