#pragma once

#include <algorithm>

#include "runtimes/options.h"

namespace opmeter::llamacpp {

inline constexpr Option kFlashAttention{.name = "flash-attn",
                                        .kind = Option::kChoice,
                                        .form = "on|off",
                                        .help = "Use llama.cpp's flash attention",
                                        .choices = kOnOrOff,
                                        .setting = "flash-attn"};

inline constexpr auto kCacheTypes =
    std::to_array<std::string_view>({"f32", "f16", "bf16", "q8_0", "q4_0"});
inline constexpr Option kCacheType{.name = "cache-type",
                                   .kind = Option::kChoice,
                                   .form = "TYPE",
                                   .help = "KV cache type: f32, f16, bf16, q8_0 or q4_0 (f16)",
                                   .choices = kCacheTypes,
                                   .usual = "f16",
                                   .setting = "cache-type"};

// As ggml numbers its types.
inline std::int32_t NumberOfCacheType(const Options& options) {
  constexpr std::array<std::int32_t, kCacheTypes.size()> kNumbers = {0, 1, 30, 8, 2};
  return kNumbers[std::ranges::find(kCacheTypes, options.Text(kCacheType)) - kCacheTypes.begin()];
}

inline constexpr Option kGpuLayers{.name = "gpu-layers",
                                   .kind = Option::kCount,
                                   .form = "N",
                                   .help = "Layers that llama.cpp puts on the GPU",
                                   .setting = "gpu-layers"};

inline constexpr std::array kOptions = {&kThreads,   &kFlashAttention, &kCacheType,
                                        &kGpuLayers, &kBackendName,    &kRuntimeLib};

// Another type of cache would change the outputs. Versions differ in their default for attention.
inline constexpr auto kAlternatives =
    std::to_array<Alternative>({{&kFlashAttention, "on"}, {&kFlashAttention, "off"}});

inline constexpr RuntimeInfo kInfo = {.name = "llamacpp",
                                      .title = "llama.cpp",
                                      .wheel = "llama-cpp-python",
                                      .folder = "llama_cpp/lib",
                                      .library = "libllama.so",
                                      .oldest_wheel = "0.3.10",
                                      .options = kOptions,
                                      .alternatives = kAlternatives,
                                      .program = "llama-cli"};

}  // namespace opmeter::llamacpp
