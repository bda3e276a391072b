#include "app/recorder/names.h"

#include <algorithm>
#include <bit>

#include "base/atomic.h"
#include "base/hash.h"
#include "base/rare.h"

namespace opmeter::recorder {
namespace {

using wire::Kind;

wire::Text Store(Recording& recording, std::string_view text, Word spare) {
  const Word offset = text.empty() ? kNoRoom : recording.text.Take(text.size(), spare);
  if (offset == kNoRoom) return {};
  std::copy(text.begin(), text.end(), &recording.text[offset]);
  return {static_cast<std::uint32_t>(offset), static_cast<std::uint32_t>(text.size())};
}

std::string_view WholeText(const Recording& recording, const wire::Row& row) {
  return {&recording.text[row.text.offset], row.text.size};
}

bool IsNamed(const Recording& recording, const wire::Row& row, const Name& name) {
  return row.kind == name.kind && row.model == name.model && row.type == name.type &&
         row.key == name.key && row.scope == name.scope &&
         (name.scope == wire::Scope::kClass || WholeText(recording, row) == name.text);
}

// An app that puts numbers in its tags would otherwise fill the file with them.
bool AdmitTag(Recording& recording, std::size_t bytes) {
  if (atomic::Load(recording.tags) >= recording.most_tags ||
      atomic::Load(recording.tag_bytes) + bytes > recording.most_tag_bytes)
    return false;
  atomic::Add(recording.tags, 1);
  atomic::Add(recording.tag_bytes, bytes);
  return true;
}

// 0 if there is no room.
OPMETER_RARE std::uint32_t AddRow(Recording& recording, const Name& name) {
  if (name.kind == Kind::kEvent && !AdmitTag(recording, name.text.size())) return 0;
  // Events and operators leave some room for models, their shapes and their errors.
  const bool is_common = name.kind == Kind::kEvent || name.kind == Kind::kOperator;
  const Word spare_rows = is_common ? recording.rows.size() / 16 : 0;
  // A row that is not added takes no text and no series.
  if (!recording.rows.MakeRoom(recording.rows.size() + 1 + spare_rows) ||
      (name.kind == Kind::kRun && !recording.series.MakeRoom(recording.series.size() + 1)))
    return 0;
  const wire::Text text = Store(recording, name.text, is_common ? recording.text.size() / 8 : 0);
  if (text.size != name.text.size()) return 0;
  const Word series = name.kind == Kind::kRun ? recording.series.Take(1) : 0;
  const Word index = series == kNoRoom ? kNoRoom : recording.rows.Take(1);
  if (index == kNoRoom) return 0;
  wire::Row& row = recording.rows[index];
  row = {.scope = name.scope,
         .type = name.type,
         .model = name.model,
         .series = static_cast<std::uint32_t>(series),
         .text = text,
         .key = name.key};
  // A reader takes a row with no kind for one that is not there yet.
  atomic::Release(reinterpret_cast<std::uint8_t&>(row.kind), static_cast<std::uint8_t>(name.kind));
  return static_cast<std::uint32_t>(index);
}

std::uint32_t Search(Recording& recording, Name name, bool may_add) {
  name.text = FirstOf(name.text, name.kind == Kind::kRun ? wire::kLongestShape : kLongestName);
  const Word seed = std::rotl(name.key, 40) ^
                    (Word{name.type} << 24 | Word{name.model} << 8 | static_cast<Word>(name.kind));
  Word path = Hash(name.scope == wire::Scope::kClass ? "" : name.text, seed);
  std::uint32_t* entry = &recording.first_rows[path % recording.first_rows.size()];
  // Of two threads that add one name at once, one leaves a row that stays empty.
  for (std::uint32_t added = 0;; path = std::rotl(path, 2)) {
    if (atomic::Acquire(*entry) == 0) {
      if (added == 0 && may_add) added = AddRow(recording, name);
      if (added == 0 || atomic::Replace(*entry, 0, added)) return added;
    }
    const std::uint32_t index = atomic::Acquire(*entry);
    wire::Row& row = recording.rows[index];
    if (IsNamed(recording, row, name)) return index;
    entry = &row.children[path >> 62];
  }
}

// False if there is no room.
OPMETER_RARE bool AddModel(Recording& recording, Word key, std::string_view facts) {
  const Word index = recording.models.size();
  if (!recording.models.MakeRoom(index + 1)) return false;
  const Word series = recording.series.Take(1);
  const Word first_row = series == kNoRoom ? kNoRoom : recording.rows.Take(wire::kKinds);
  if (first_row == kNoRoom) return false;
  for (Word i = 0; i < wire::kKinds; ++i) {
    recording.rows[first_row + i] = {.kind = static_cast<Kind>(i + 1),
                                     .scope = wire::Scope::kOverflow,
                                     .model = static_cast<std::uint16_t>(index),
                                     .series = static_cast<std::uint32_t>(series)};
  }
  wire::Model& model = recording.models[index];
  model.overflow_rows = first_row;
  model.sums.facts = StoreText(recording, facts);
  model.sums.key = key;
  return recording.models.Reach(index + 1);
}

}  // namespace

std::uint32_t FindRow(Recording& recording, const Name& name) {
  return Search(recording, name, false);
}

std::uint32_t RowOf(Recording& recording, const Name& name) {
  const std::uint32_t row = Search(recording, name, true);
  return row != 0 ? row : OverflowRow(recording, name.kind, name.model);
}

std::uint32_t OverflowRow(const Recording& recording, Kind kind, std::uint16_t model) {
  return static_cast<std::uint32_t>(recording.models[model].overflow_rows +
                                    static_cast<Word>(kind) - 1);
}

std::string_view TextOf(const Recording& recording, std::uint32_t row) {
  const std::string_view text = WholeText(recording, recording.rows[row]);
  return FirstOf(text, text.find('\0'));
}

OPMETER_RARE std::uint16_t ModelOf(Recording& recording, Word key, std::string_view facts) {
  const Holding holding(recording.adding_model);
  const Word count = recording.models.size();
  for (Word i = wire::kOtherModels + 1; i < count; ++i) {
    if (recording.models[i].sums.key == key) return static_cast<std::uint16_t>(i);
  }
  return AddModel(recording, key, facts) ? static_cast<std::uint16_t>(count) : wire::kOtherModels;
}

OPMETER_RARE wire::Text StoreText(Recording& recording, std::string_view text) {
  return Store(recording, text, 0);
}

OPMETER_RARE void AddReservedModels(Recording& recording) {
  for (std::size_t model = 0; model <= wire::kOtherModels; ++model) AddModel(recording, 0, "");
}

}  // namespace opmeter::recorder
