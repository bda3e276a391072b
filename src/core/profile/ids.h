#pragma once

#include <cstdint>
#include <limits>
#include <ranges>
#include <utility>
#include <vector>

namespace opmeter {

// Positions in a profile's tables. Names are neither unique nor stable, so these are the
// identities.
enum class KernelNameId : std::uint32_t {};
enum class OpId : std::uint32_t {};
enum class RunId : std::uint32_t {};
enum class ShapeId : std::uint32_t {};
enum class SourceNodeId : std::uint32_t {};
enum class SpanId : std::uint32_t {};
enum class TrackId : std::uint32_t {};

template <typename Id>
inline constexpr Id kNo{std::numeric_limits<std::uint32_t>::max()};

// A vector that is indexed by one kind of id.
template <typename Id, typename Row>
class Table : public std::vector<Row> {
  using Rows = std::vector<Row>;

 public:
  using Rows::Rows;

  Row& operator[](Id id) { return Rows::operator[](static_cast<std::size_t>(id)); }
  const Row& operator[](Id id) const { return Rows::operator[](static_cast<std::size_t>(id)); }

  Id Add(Row row) {
    Rows::push_back(std::move(row));
    return static_cast<Id>(Rows::size() - 1);
  }
  bool Has(Id id) const { return static_cast<std::size_t>(id) < Rows::size(); }
  auto ids() const {
    return std::views::iota(std::uint32_t{0}, static_cast<std::uint32_t>(Rows::size())) |
           std::views::transform([](std::uint32_t index) { return static_cast<Id>(index); });
  }
};

}  // namespace opmeter
