#include "app/recorder/storage.h"

#include <algorithm>

#include "base/os.h"

namespace opmeter::recorder {
namespace {

// Each extent starts on a fresh pair of cache lines.
constexpr std::size_t kAlignment = 128;

std::size_t RoundUp(std::size_t size, std::size_t unit) { return (size + unit - 1) / unit * unit; }

}  // namespace

void Extents::Start(Storage& storage, wire::Table table, std::size_t row_size, Word first,
                    Word most) {
  storage_ = &storage;
  table_ = table;
  row_size_ = row_size;
  capacity_ = first_ = first;
  most_ = most;
  used_ = &storage.header().used[static_cast<std::size_t>(table)];
  parts_[0] = storage.AddExtent(table, first, row_size);
  OPMETER_INVARIANT(parts_[0] != nullptr);
}

std::byte* Extents::InLaterExtent(Word index) const {
  const std::size_t part = std::bit_width(index / first_);
  return atomic::Load(parts_[part]) + (index - (first_ << (part - 1))) * row_size_;
}

bool Extents::MakeRoom(Word count) {
  if (count > most_) return false;
  if (count <= capacity()) return true;
  if (os::MonotonicNanos() < atomic::Load(next_try_)) return false;
  const Holding holding(storage_->growth_);
  while (capacity_ < count) {
    const std::size_t part = std::bit_width(capacity_ / first_);
    std::byte* const rows =
        part < parts_.size() ? storage_->AddExtent(table_, capacity_, row_size_) : nullptr;
    if (rows == nullptr) {
      // The disk may have room later, but each event must not ask.
      constexpr std::int64_t kSecond = 1'000'000'000;
      atomic::Store(next_try_, os::MonotonicNanos() + kSecond);
      return false;
    }
    atomic::Store(parts_[part], rows);
    atomic::Release(capacity_, 2 * capacity_);
  }
  return true;
}

bool Extents::Reach(Word count) {
  if (!MakeRoom(count)) return false;
  atomic::RaiseTo(*used_, count);
  return true;
}

Word Extents::Take(Word count, Word spare) {
  const auto end_of_extent = [&](Word index) { return first_ << std::bit_width(index / first_); };
  while (true) {
    const Word used = size();
    Word first = used;
    while (first + count > end_of_extent(first)) first = end_of_extent(first);
    if (!MakeRoom(first + count + spare)) return kNoRoom;
    if (atomic::Replace(*used_, used, first + count)) return first;
  }
}

Storage::Storage(std::span<std::byte> first, std::size_t most_bytes)
    : blocks_{first},
      size_(first.size()),
      free_(size_ - sizeof(wire::Header)),
      most_bytes_(most_bytes) {
  header().preamble.size = size_;
}

void Storage::Attach(std::string_view path, int file) {
  std::ranges::copy(FirstOf(path, path_.size() - 1), path_.begin());
  file_ = os::KeptFile(file);
}

void Storage::Detach(bool is_forked_child) {
  if (is_forked_child) growth_.Open();
  const Holding holding(growth_);
  most_bytes_ = 0;
  free_ = 0;
  for (const std::span<std::byte> block : std::span(blocks_).first(block_count_)) os::Detach(block);
  file_.Close();
}

bool Storage::AddBlock(std::size_t least, std::size_t most_bytes) {
  const std::size_t offset = size_;
  const std::size_t room = (most_bytes - std::min(most_bytes, offset)) / kBlockUnit * kBlockUnit;
  // Growing by a share of the whole keeps the blocks few.
  const std::size_t size = std::min(RoundUp(std::max(least, size_ / 4), kBlockUnit), room);
  if (size < least || block_count_ == blocks_.size()) return false;
  const Result<std::span<std::byte>> block =
      path_[0] == '\0' ? os::Map(os::kNoFile, size) : file_.ExtendAndMap(path(), offset, size);
  if (!block.ok()) {
    atomic::Store(header().growth_refused, 1);
    return false;
  }
  blocks_[block_count_++] = *block;
  free_ = size;
  size_ = offset + size;
  atomic::Release(header().preamble.size, size_);
  return true;
}

std::byte* Storage::AddExtent(wire::Table table, Word rows, std::size_t row_size) {
  using enum wire::Table;
  // Operators have no end. They leave an eighth of the limit to the counts of runs.
  const bool is_endless = table == kRows || table == kText || table == kTallies;
  const std::size_t size = RoundUp(rows * row_size, kAlignment);
  const Word place = atomic::Load(header().extent_count);
  if (place >= header().extents.size() ||
      (size > free_ && !AddBlock(size, is_endless ? most_bytes_ / 8 * 7 : most_bytes_)))
    return nullptr;
  header().extents[place] = {static_cast<std::uint32_t>(table), static_cast<std::uint32_t>(rows),
                             size_ - free_};
  atomic::Release(header().extent_count, place + 1);
  std::byte* const start = blocks_[block_count_ - 1].last(free_).data();
  free_ -= size;
  return start;
}

}  // namespace opmeter::recorder
