#pragma once

#include <array>
#include <bit>
#include <cstddef>
#include <span>

#include "app/wire/recording.h"
#include "base/atomic.h"
#include "base/lock.h"
#include "base/os_files.h"
#include "base/rare.h"

// The memory of a recording, which grows with what the process has to record. Rows never move, so
// only growing takes a lock.
namespace opmeter::recorder {

using wire::Word;

inline constexpr Word kNoRoom = UINT64_MAX;

// A file is extended in multiples of this, which every size of page divides.
inline constexpr std::size_t kBlockUnit = std::size_t{64} << 10;

class Storage;

// A table's extents. Each one after the first doubles the table.
class Extents {
 public:
  // `first` is the number of rows in the first extent, which is made at once.
  void Start(Storage& storage, wire::Table table, std::size_t row_size, Word first, Word most);

  // How many rows have been given out.
  Word size() const { return atomic::Acquire(*used_); }
  Word capacity() const { return atomic::Acquire(capacity_); }

  // False if the table cannot grow to so many rows.
  bool MakeRoom(Word count);
  // Also gives out the rows below `count`.
  bool Reach(Word count);
  // The first of so many new rows that are next to each other in memory, or kNoRoom. It fails too
  // if `spare` more rows could not be had after them.
  Word Take(Word count, Word spare = 0);

 protected:
  std::byte* At(Word index, std::size_t row_size) const {
    return index < first_ ? parts_[0] + index * row_size : InLaterExtent(index);
  }

 private:
  OPMETER_RARE std::byte* InLaterExtent(Word index) const;

  Word first_ = 0;
  Word capacity_ = 0;
  Word* used_ = nullptr;
  std::array<std::byte*, 24> parts_{};
  Storage* storage_ = nullptr;
  wire::Table table_{};
  std::size_t row_size_ = 0;
  Word most_ = 0;
  std::int64_t next_try_ = 0;  // After it has failed to grow.
};

template <typename Row>
class Table : public Extents {
 public:
  Row& operator[](Word index) const { return *reinterpret_cast<Row*>(At(index, sizeof(Row))); }
};

// The blocks of memory that together are the file, or would be if there were one.
class Storage {
 public:
  // `first` is zeroed, and a multiple of kBlockUnit. The whole never passes `most_bytes`.
  Storage(std::span<std::byte> first, std::size_t most_bytes);

  wire::Header& header() const { return *reinterpret_cast<wire::Header*>(blocks_[0].data()); }
  // Empty if the recording is only in memory.
  const char* path() const { return path_.data(); }
  // The first block is a mapping of this file.
  void Attach(std::string_view path, int file);
  // Other threads may go on writing, but no longer to the file. A forked child has no such thread,
  // and its copy of the lock may be taken for good.
  void Detach(bool is_forked_child);

  // It does not grow while `read` goes through its blocks.
  auto Read(auto read) {
    const Holding holding(growth_);
    return read(std::span(blocks_).first(block_count_), size_);
  }

 private:
  friend class Extents;

  // Null if there is no room. The caller holds the lock, or is the only thread.
  std::byte* AddExtent(wire::Table table, Word rows, std::size_t row_size);
  bool AddBlock(std::size_t least, std::size_t most_bytes);

  Lock growth_;
  std::array<std::span<std::byte>, 64> blocks_;
  std::size_t block_count_ = 1;
  std::size_t size_;
  std::size_t free_ = 0;  // At the end of the last block.
  std::size_t most_bytes_;
  os::KeptFile file_;
  // Not on the heap, where a leak checker would see nothing point to it.
  std::array<char, 4096> path_{};
};

}  // namespace opmeter::recorder
