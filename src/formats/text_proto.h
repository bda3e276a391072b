#pragma once

#include <google/protobuf/message.h>

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

// Protobuf's text format, alone or printed in a log.
namespace opmeter::text_proto {

// Adds the fields that `message` knows. On failure it gives the first bad line, counted from 1.
std::optional<int> Merge(const std::string& text, google::protobuf::Message& message);

// Where the next "field {" or "field: {" starts, or npos.
std::size_t FindBlock(std::string_view text, std::string_view field, std::size_t from = 0);

struct Block {
  std::string text;     // Line for line, less a logger's prefixes.
  std::size_t end = 0;  // Just past its closing brace, in the text that it came from.
};

// The block that starts at `start`, unless it is cut short.
std::optional<Block> BlockAt(std::string_view text, std::size_t start);

}  // namespace opmeter::text_proto
