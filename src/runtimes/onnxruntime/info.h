#pragma once

#include "runtimes/options.h"

namespace opmeter::onnxruntime {

inline constexpr auto kLevels =
    std::to_array<std::string_view>({"disable", "basic", "extended", "all"});

inline constexpr Option kOptLevel{
    .name = "opt-level",
    .kind = Option::kChoice,
    .form = "LEVEL",
    .help = "Graph optimisation: disable or all, and for ONNX models basic or extended",
    .choices = kLevels,
    .usual = "all",
    .setting = "opt-level"};
inline constexpr Option kBackendLib{.name = "backend-lib",
                                    .kind = Option::kFile,
                                    .form = "FILE",
                                    .help = "The library of a plugin execution provider",
                                    .needs = "backend"};
inline constexpr Option kSessionConfig{.name = "session-config",
                                       .kind = Option::kPairs,
                                       .form = "KEY=VALUE",
                                       .help = "An ONNX Runtime session config entry",
                                       .setting = "session:"};

inline constexpr Option kShareCache{.name = "share-cache",
                                    .kind = Option::kChoice,
                                    .form = "on|off",
                                    .help = "Write a decoder's KV cache in place",
                                    .choices = kOnOrOff,
                                    .setting = "share-cache"};

// Without an arena, glibc keeps freed blocks of up to 32 MB. "release" also has it give them back.
inline constexpr auto kArenaChoices = std::to_array<std::string_view>({"on", "off", "release"});
inline constexpr Option kArena{.name = "arena",
                               .kind = Option::kChoice,
                               .form = "MODE",
                               .help = "ONNX Runtime's memory arena: on, off or release",
                               .choices = kArenaChoices,
                               .setting = "arena"};

// This is no flag: the driver sets it for a file in the ORT format, for the session to read.
inline constexpr Option kModelFormat{.name = "model-format", .usual = "ONNX"};

inline constexpr std::array kOptions = {
    &kOutputName,    &kThreads,    &kOptLevel, &kBackendName, &kBackendOption, &kBackendLib,
    &kSessionConfig, &kShareCache, &kArena,    &kCustomOps,   &kRuntimeLib};

inline constexpr auto kAlternatives = std::to_array<Alternative>({
    {&kSessionConfig, "0", "session.intra_op.allow_spinning", {"spinning", "off"}, true},
    // A file in the ORT format is optimised already.
    {.option = &kOptLevel, .value = "extended", .unless = &kModelFormat},
    {.option = &kOptLevel, .value = "basic", .unless = &kModelFormat},
});

inline constexpr RuntimeInfo kInfo = {.name = "onnxruntime",
                                      .title = "ONNX Runtime",
                                      .wheel = "onnxruntime",
                                      .folder = "onnxruntime/capi",
                                      .library = "libonnxruntime.so",
                                      .oldest_wheel = "1.19",
                                      .options = kOptions,
                                      .alternatives = kAlternatives,
                                      // Azure's provider only calls a service.
                                      .unraced_backend = "azure",
                                      // Official builds from 1.29 read this variable as they load.
                                      .telemetry_switch = "ORT_DISABLE_TELEMETRY"};

}  // namespace opmeter::onnxruntime
