#pragma once

#include <string>
#include <string_view>

// What the names of kernels and fused layers say.
namespace opmeter {

// A C++ kernel's own name, without its result, namespaces, template arguments and parameters.
std::string ShortKernelName(std::string_view name);

// TensorRT names a layer for the nodes in it, as in "fc.weight + QuantizeLinear_255 + Gemm_257".
// This gives the type of the node that does the work, or nothing if no node's type is known.
std::string_view TypeInName(std::string_view name);

// A fused layer's name with an ellipsis for all but its main node. Any other name stays as it is.
std::string MainPartOf(std::string_view name);

// The dynamic quantiser names a Mul after the integer kernel whose result it rescales. This gives
// that kernel's name, or nothing for any other operator's name.
std::string_view KernelRescaledBy(std::string_view name);

}  // namespace opmeter
