#include "app/recorder/shapes.h"

#include "app/recorder/names.h"
#include "base/hash.h"
#include "base/rare.h"

namespace opmeter::recorder {
namespace {

using wire::Kind;
using wire::Scope;

// For each model.
constexpr Word kFirstShapes = 384;
constexpr Word kMostShapes = 512;
constexpr Word kMostFineClasses = 256;
constexpr Word kMostGroups = 48;

// Each candidate is a shape's hash and a count, which other shapes in its place wear down. So only
// a shape that has a few percent of the runs without a row can reach the threshold.
bool ProvesCommon(wire::Model& model, std::string_view shape) {
  constexpr Word kCount = 0xff;
  constexpr Word kThreshold = 16;
  const Word hash = Hash(shape);
  Word& candidate = model.candidates[hash % model.candidates.size()];
  const Word old = atomic::Load(candidate);
  const bool is_same = (old ^ hash) <= kCount;
  const bool is_common = is_same && (old & kCount) >= kThreshold;
  atomic::Store(candidate, is_common             ? 0
                           : is_same             ? old + 1
                           : (old & kCount) == 0 ? (hash & ~kCount) + 1
                                                 : old - 1);
  return is_common;
}

// The name's row if it has one, or if `count` is below `most`. Otherwise 0.
std::uint32_t RowWithin(Recording& recording, const Name& name, Word& count, Word most) {
  const std::uint32_t row = FindRow(recording, name);
  if (row != 0 || atomic::Load(count) >= most) return row;
  atomic::Add(count, 1);
  return RowOf(recording, name);
}

// Adds a row for the shape or for its class where there is room, and gives the row its group.
OPMETER_RARE std::uint32_t PlaceShape(Recording& recording, std::uint16_t model,
                                      std::string_view shape, const wire::ShapeClasses& classes) {
  wire::Model& own = recording.models[model];
  const auto phase = static_cast<std::uint16_t>(classes.phase);
  const Name exact{Kind::kRun, shape, model, phase};
  const auto class_of = [&](Kind kind, Word key) {
    return Name{kind, kind == Kind::kRun ? shape : "", model, phase, key, Scope::kClass};
  };
  std::uint32_t row = RowWithin(recording, exact, own.shapes, kFirstShapes);
  if (row == 0 && ProvesCommon(own, shape))
    row = RowWithin(recording, exact, own.shapes, kMostShapes);
  if (row == 0)
    row = RowWithin(recording, class_of(Kind::kRun, classes.fine), own.classes, kMostFineClasses);
  const bool is_coarse = row == 0;
  if (is_coarse) row = RowOf(recording, class_of(Kind::kRun, classes.coarse));

  wire::Series& series = recording.series[recording.rows[row].series];
  if (atomic::Acquire(series.group) != 0) return row;
  std::uint32_t group = 0;
  if (recording.rows[row].scope == Scope::kOverflow) {
    group = OverflowRow(recording, Kind::kGroup, model);
  } else if (!is_coarse) {
    group = RowWithin(recording, class_of(Kind::kGroup, classes.group), own.groups, kMostGroups);
  }
  atomic::Replace(series.group, 0,
                  group != 0 ? group : RowOf(recording, class_of(Kind::kGroup, classes.coarse)));
  return row;
}

}  // namespace

std::uint32_t RowOfShape(Recording& recording, std::uint16_t model, std::string_view shape,
                         const wire::ShapeClasses& classes) {
  const std::uint32_t row =
      FindRow(recording, {Kind::kRun, shape, model, static_cast<std::uint16_t>(classes.phase)});
  return row != 0 && atomic::Acquire(recording.series[recording.rows[row].series].group) != 0
             ? row
             : PlaceShape(recording, model, shape, classes);
}

}  // namespace opmeter::recorder
