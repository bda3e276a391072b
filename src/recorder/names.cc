#include "recorder/names.h"

#include <algorithm>

#include "base/atomic.h"
#include "base/hash.h"

namespace opmeter::recorder {
namespace {

constexpr Word kNoRoom = UINT64_MAX;

Word Reserve(Word& used, Word amount, Word capacity) {
  for (Word first = atomic::Load(used); first + amount <= capacity; first = atomic::Load(used)) {
    if (atomic::Replace(used, first, first + amount)) return first;
  }
  return kNoRoom;
}

wire::Text Store(Recording& recording, std::string_view text, std::size_t capacity) {
  const Word offset = Reserve(recording.text_used, text.size(), capacity);
  if (offset == kNoRoom) return {};
  std::copy(text.begin(), text.end(), recording.text.data() + offset);
  return {static_cast<std::uint32_t>(offset), static_cast<std::uint32_t>(text.size())};
}

std::string_view WholeText(const Recording& recording, const wire::Row& row) {
  return {recording.text.data() + row.text.offset, row.text.size};
}

bool IsNamed(const Recording& recording, const wire::Row& row, const Name& name) {
  return row.kind == name.kind && row.model == name.model && row.type == name.type &&
         row.key == name.key && WholeText(recording, row) == name.text;
}

// A model leaves as many free as it has, so that one with endless shapes leaves some for the rest.
Word ReserveSeries(Recording& recording, std::uint8_t model) {
  Word& own = recording.series_of_model[model];
  const Word series =
      Reserve(recording.series_used, 1,
              recording.series.size() - std::min<Word>(atomic::Load(own), recording.series.size()));
  if (series != kNoRoom) atomic::Add(own, 1);
  return series;
}

// 0 if there is no room.
std::uint32_t AddRow(Recording& recording, const Name& name) {
  // Events and operators, which may have no end, leave some room for models and their errors.
  const bool is_common = name.kind == wire::Kind::kEvent || name.kind == wire::Kind::kOperator;
  const std::size_t rows = recording.rows.size() / 16 * (is_common ? 15 : 16);
  const std::size_t bytes = recording.text.size() / 8 * (is_common ? 7 : 8);
  if (atomic::Load(recording.rows_used) >= rows ||
      atomic::Load(recording.text_used) + name.text.size() > bytes)
    return 0;
  const Word series = name.kind == wire::Kind::kRun ? ReserveSeries(recording, name.model) : 0;
  if (series == kNoRoom) return 0;
  const wire::Text text = Store(recording, name.text, bytes);
  const Word index =
      text.size == name.text.size() ? Reserve(recording.rows_used, 1, rows) : kNoRoom;
  if (index == kNoRoom) return 0;
  recording.rows[index] = {name.kind, name.model, name.type, static_cast<std::uint32_t>(series),
                           text,      name.key};
  return static_cast<std::uint32_t>(index);
}

}  // namespace

std::uint32_t RowOf(Recording& recording, const Name& given) {
  Name name = given;
  name.text = FirstOf(name.text, kLongestName);
  const std::span index = recording.row_index;
  const Word seed =
      name.key << 32 | Word{name.type} << 16 | Word{name.model} << 8 | static_cast<Word>(name.kind);
  // Of two threads that add one name at once, one leaves a row that stays empty. The index has more
  // places than there are rows, so the search ends.
  std::uint32_t added = 0;
  for (Word place = Hash(name.text, seed);; ++place) {
    std::uint32_t& entry = index[place & (index.size() - 1)];
    if (atomic::Acquire(entry) == 0) {
      if (added == 0) added = AddRow(recording, name);
      if (added == 0) return wire::OverflowRow(name.kind, name.model, recording.models.size());
      if (atomic::Replace(entry, 0, added)) return added;
    }
    const std::uint32_t row = atomic::Acquire(entry);
    if (IsNamed(recording, recording.rows[row], name)) return row;
  }
}

std::string_view TextOf(const Recording& recording, std::uint32_t row) {
  const std::string_view text = WholeText(recording, recording.rows[row]);
  return FirstOf(text, text.find('\0'));
}

std::uint8_t ModelOf(Recording& recording, Word key, std::string_view facts) {
  for (std::size_t i = wire::kOtherModels + 1; i < recording.models.size(); ++i) {
    wire::Model& model = recording.models[i];
    if (atomic::Replace(model.key, 0, key)) {
      atomic::RaiseTo(recording.models_used, i + 1);
      const wire::Text text = StoreText(recording, facts);
      model.facts.offset = text.offset;
      atomic::Release(model.facts.size, text.size);
    }
    if (atomic::Load(model.key) == key) return static_cast<std::uint8_t>(i);
  }
  return wire::kOtherModels;
}

wire::Text StoreText(Recording& recording, std::string_view text) {
  return Store(recording, text, recording.text.size());
}

void ReserveOverflowRows(Recording& recording) {
  const std::size_t models = recording.models.size();
  for (std::uint32_t i = 0; i < wire::kKinds * models; ++i) {
    const auto model = static_cast<std::uint8_t>(i % models);
    recording.rows[i] = {
        .kind = static_cast<wire::Kind>(i / models + 1), .model = model, .series = model};
  }
  recording.rows_used = wire::kKinds * models;
  recording.series_used = models;
}

}  // namespace opmeter::recorder
