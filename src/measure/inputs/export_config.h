#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>

namespace opmeter {

// The length of every output of the encoder that goes with this decoder, if the config.json that
// was exported beside it fixes one. Whisper's is fixed, as it pads all audio to 30 s.
std::optional<std::int64_t> EncoderLengthBeside(const std::filesystem::path& model);

}  // namespace opmeter
