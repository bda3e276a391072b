#pragma once

#include "runtimes/options.h"

namespace opmeter::litert {

inline constexpr Option kXnnpack{.name = "xnnpack",
                                 .kind = Option::kChoice,
                                 .form = "on|off",
                                 .help = "Use LiteRT's XNNPACK CPU kernels (on)",
                                 .choices = kOnOrOff,
                                 .usual = "on",
                                 .setting = "xnnpack"};

inline constexpr std::array kOptions = {&kOutputName,  &kThreads,       &kXnnpack,   &kSignature,
                                        &kBackendName, &kBackendOption, &kRuntimeLib};

inline constexpr auto kAlternatives = std::to_array<Alternative>({{&kXnnpack, "off"}});

inline constexpr RuntimeInfo kInfo = {.name = "litert",
                                      .title = "LiteRT",
                                      .wheel = "ai-edge-litert",
                                      .folder = "ai_edge_litert",
                                      .library = "libLiteRt.so",
                                      .oldest_wheel = "2.2",
                                      .options = kOptions,
                                      .alternatives = kAlternatives,
                                      // XNNPACK has a switch of its own.
                                      .unraced_backend = "xnnpack"};

}  // namespace opmeter::litert
