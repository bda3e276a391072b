#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "app/wire/recording.h"
#include "base/result.h"

namespace opmeter::opr {

// A file, or its content in memory.
struct Bytes {
  std::function<std::uint64_t()> size;  // A live file grows, so this is asked each time.
  // It is asked only for what lies within the size.
  std::function<Status(std::uint64_t offset, std::span<std::byte> into)> read;
};

// The text must outlast the result.
Bytes BytesIn(std::string_view text);

Status Damaged(std::string_view why);

// Consecutive rows in the file.
struct Region {
  wire::Word offset;
  wire::Word count;
};

// Where each table is, without the rows that have not been given out.
struct Layout {
  std::array<std::vector<Region>, wire::kTables> regions;

  std::vector<Region>& operator[](wire::Table table) {
    return regions[static_cast<std::size_t>(table)];
  }
};

// `size` is that of the file. `Rows` is a vector or a string.
template <typename Rows>
Status ReadTable(const Bytes& bytes, std::uint64_t size, std::span<const Region> regions,
                 Rows& rows) {
  constexpr std::size_t kRowSize = sizeof(typename Rows::value_type);
  for (const auto& [offset, count] : regions) {
    if (offset > size || count > (size - offset) / kRowSize ||
        rows.size() + count > size / kRowSize)
      return Damaged("a table lies outside the file");
    rows.resize(rows.size() + count);
    OPMETER_TRY(bytes.read(offset, std::as_writable_bytes(std::span(rows).last(count))));
  }
  return {};
}

}  // namespace opmeter::opr
