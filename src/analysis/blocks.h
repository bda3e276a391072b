#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "analysis/summary.h"

// A model's repeated blocks, such as a transformer's layers, are known by a number in their names.
namespace opmeter {

struct Foldable {
  std::string_view label;
  std::string type;
  std::string shapes;  // Empty if unknown.
};

struct Fold {
  std::string pattern;  // The members' label, with * for the block's number if there are several.
  std::vector<std::size_t> members;
};

// Each row is in one fold. Rows fold where they differ only in a block's number, have one type, and
// mostly have the same shapes. The folds are in the order of their first members.
std::vector<Fold> FoldBlocks(std::span<const Foldable> rows);

// Sets the summary's layers.
void AddLayers(const Profile& profile, Summary& summary);

}  // namespace opmeter
