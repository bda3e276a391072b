#pragma once

#include "runtimes/options.h"

namespace opmeter::tensorflow {

inline constexpr auto kLevels = std::to_array<std::string_view>({"disable", "all"});

inline constexpr Option kOptLevel{.name = "opt-level",
                                  .kind = Option::kChoice,
                                  .form = "LEVEL",
                                  .help = "Graph optimisation: disable or all",
                                  .choices = kLevels,
                                  .usual = "all",
                                  .setting = "opt-level"};

// These are no flags: the driver sets them, for the session to read. TensorFlow's C API takes its
// configuration as protobuf, which the agent does not have.
inline constexpr Option kConfigProto{"config-proto"};
inline constexpr Option kTags{"tags", Option::kTexts};  // Of a SavedModel's graph.

inline constexpr std::array kOptions = {&kOutputName,  &kThreads,   &kOptLevel,  &kSignature,
                                        &kBackendName, &kCustomOps, &kRuntimeLib};

inline constexpr auto kAlternatives = std::to_array<Alternative>({{&kOptLevel, "disable"}});

inline constexpr RuntimeInfo kInfo = {.name = "tensorflow",
                                      .title = "TensorFlow",
                                      .wheel = "tensorflow",
                                      .folder = "tensorflow",
                                      .library = "libtensorflow_cc.so",
                                      .oldest_wheel = "2.12",
                                      .options = kOptions,
                                      .alternatives = kAlternatives};

}  // namespace opmeter::tensorflow
