#pragma once

#include <cstdint>
#include <string_view>

#include "recorder/recording.h"

// The tables that only grow. Nothing here takes a lock or allocates.
namespace opmeter::recorder {

using wire::kLongestName;

struct Name {
  wire::Kind kind{};
  std::string_view text;  // What is past kLongestName is dropped.
  std::uint8_t model = wire::kNoModel;
  std::uint16_t type = 0;
  Word key = 0;
};

// The name's row, or the one that its kind and model share when there is no room.
std::uint32_t RowOf(Recording& recording, const Name& name);

// Up to its first NUL.
std::string_view TextOf(const Recording& recording, std::uint32_t row);

// The model with this key, which is not 0; or kOtherModels when there is no room.
std::uint8_t ModelOf(Recording& recording, Word key, std::string_view facts);

// Empty if there is no room.
wire::Text StoreText(Recording& recording, std::string_view text);

void ReserveOverflowRows(Recording& recording);

}  // namespace opmeter::recorder
