#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "analysis/export/excerpt.h"

// Profiles in the formats of other tools.
namespace opmeter::exports {

using Sink = std::function<Status(std::string_view bytes)>;
class Outlet;

// What a format holds, and so needs of a profile.
enum class Content : std::uint8_t {
  kTotals,    // Each operator's means.
  kCalls,     // Single calls.
  kNodeTimes  // The means of one model's nodes.
};

struct Format {
  std::string_view name;
  std::string_view help;
  Content content{};
  bool is_binary = false;
  void (*write)(std::span<const Excerpt> excerpts, Outlet& out) = nullptr;
};

std::span<const Format> Formats();

// Drops the excerpts that have nothing for this format, and gives a warning for each. An error,
// which names a format that would do, if that is all of them.
Result<std::vector<std::string>> KeepFitting(const Format& format, std::vector<Excerpt>& excerpts);

// Which runs and which times of the excerpt the format holds, in a phrase.
std::string Describe(const Excerpt& excerpt, Content content);

// In pieces, as they are made. Gives warnings of what a reader of the output should know.
Result<std::vector<std::string>> Write(const Format& format, std::span<const Excerpt> excerpts,
                                       const Sink& sink);

}  // namespace opmeter::exports
