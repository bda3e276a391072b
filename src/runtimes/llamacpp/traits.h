#pragma once

#include <array>

#include "core/profile/traits.h"

namespace opmeter::llamacpp {

inline constexpr auto kFamilies = std::to_array<OwnFamily>({
    {" mulmat mulmatid outprod ", "matmul"},
    {" flashattnext ", "attention"},
    {" getrows setrows cont cpy dup ", "data movement"},
    {" rope addid sqr ", "elementwise"},
    {" glu swiglu swigluoai geglu gegluerf gegluquick reglu ", "activation"},
    {" norm l2norm ", "normalisation"},
    {" sumrows argsort ", "reduction"},
    {" ssmconv ssmscan rwkvwkv6 rwkvwkv7 gateddeltanet gatedlinearattn ", "recurrent"},
});

inline constexpr Traits kTraits = {
    .title = "llama.cpp",
    .families = kFamilies,
    .has_partitions = true,
    .can_be_measured = true,
    .links_by_names = true,
    .profiler_slows_calls = true,
    .generation = {.to_quantise_output =
                       "Quantise again with llama-quantize's "
                       "--output-tensor-type q4_0 and --token-embedding-type q4_0",
                   .to_fuse_attention = "Test flash attention, which is not faster everywhere.",
                   .to_use_vector_instructions =
                       "Build llama.cpp on this machine with GGML_NATIVE on, which is its default, "
                       "as `pip install --no-binary llama-cpp-python llama-cpp-python` does.",
                   .attention_option = "flash-attn"},
    .why_not_explorable = "Model Explorer cannot open a GGUF file"};

}  // namespace opmeter::llamacpp
