#pragma once

#include <cstdint>
#include <string_view>

#include "app/recorder/recording.h"

// Rows, models and their texts. Finding a row takes no lock; adding one may extend the file.
namespace opmeter::recorder {

using wire::kLongestName;

struct Name {
  wire::Kind kind{};
  std::string_view text;  // What is past the format's limit is dropped.
  std::uint16_t model = wire::kNoModel;
  std::uint16_t type = 0;
  Word key = 0;
  wire::Scope scope = wire::Scope::kName;  // A class is known by its key, whatever its text.
};

// 0 if the name has no row.
std::uint32_t FindRow(Recording& recording, const Name& name);
// The name's row, or the one that its kind and model share when there is no room.
std::uint32_t RowOf(Recording& recording, const Name& name);
std::uint32_t OverflowRow(const Recording& recording, wire::Kind kind, std::uint16_t model);

// Up to its first NUL.
std::string_view TextOf(const Recording& recording, std::uint32_t row);

// The model with this key, which is not 0; or kOtherModels when there is no room.
std::uint16_t ModelOf(Recording& recording, Word key, std::string_view facts);

// Empty if there is no room.
wire::Text StoreText(Recording& recording, std::string_view text);

// Adds kNoModel and kOtherModels to a new recording.
void AddReservedModels(Recording& recording);

}  // namespace opmeter::recorder
