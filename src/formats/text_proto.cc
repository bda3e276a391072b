#include "formats/text_proto.h"

#include <google/protobuf/io/tokenizer.h>
#include <google/protobuf/text_format.h>

#include <vector>

#include "formats/text.h"

namespace opmeter::text_proto {
namespace {

// Without an error collector, protobuf logs each unknown field on stderr.
struct FirstError : google::protobuf::io::ErrorCollector {
  void AddError(int at, int /*column*/, const std::string& /*message*/) override {
    if (line == 0) line = at + 1;
  }
  int line = 0;
};

// Just past the brace that closes the block at `start`.
std::size_t BlockEnd(std::string_view text, std::size_t start) {
  std::size_t depth = 0;
  for (std::size_t i = start; i < text.size(); ++i) {
    if (text[i] == '"') {
      for (++i; i < text.size() && text[i] != '"'; ++i) {
        if (text[i] == '\\') ++i;
      }
    } else if (text[i] == '{') {
      ++depth;
    } else if (text[i] == '}' && --depth == 0) {
      return i + 1;
    }
  }
  return kNotFound;
}

// The words that a logger put before `start` on its line.
std::vector<std::string_view> PrefixBefore(std::string_view text, std::size_t start) {
  constexpr std::size_t kLongest = 256;
  std::string_view before = text.substr(0, start).substr(start - std::min(start, kLongest));
  before.remove_prefix(before.find_last_of("\r\n") + 1);
  // Braces are the proto's own.
  return Words(before.find_first_of("{}") == kNotFound ? before : "");
}

// Times in a prefix change, but its last word, such as "summary.cc:85]", does not. Some loggers
// put it on every line, and others on a message's first.
std::string_view WithoutPrefix(std::string_view line, const std::vector<std::string_view>& prefix) {
  if (prefix.empty()) return line;
  const std::string_view rest = DropWords(line, prefix.size());
  return line.substr(0, line.size() - rest.size()).ends_with(prefix.back()) ? rest : line;
}

}  // namespace

std::optional<int> Merge(const std::string& text, google::protobuf::Message& message) {
  constexpr int kMostDepth = 100;
  FirstError error;
  google::protobuf::TextFormat::Parser parser;
  parser.AllowUnknownField(true);
  parser.SetRecursionLimit(kMostDepth);
  parser.RecordErrorsTo(&error);
  if (parser.MergeFromString(text, &message)) return std::nullopt;
  return std::max(error.line, 1);
}

std::size_t FindBlock(std::string_view text, std::string_view field, std::size_t from) {
  for (from = text.find(field, from); from != kNotFound; from = text.find(field, from + 1)) {
    const std::size_t next = text.find_first_not_of(": ", from + field.size());
    if (next != kNotFound && text[next] == '{') break;
  }
  return from;
}

std::optional<Block> BlockAt(std::string_view text, std::size_t start) {
  Block block{.end = BlockEnd(text, start)};
  if (block.end == kNotFound) return std::nullopt;
  const std::vector<std::string_view> prefix = PrefixBefore(text, start);
  for (std::string_view rest = text.substr(start, block.end - start); !rest.empty();) {
    const std::string_view from_here = rest;
    const std::string_view line = TakeLine(rest);
    block.text += block.text.empty() ? line : WithoutPrefix(line, prefix);
    block.text += from_here.substr(line.size(), 1);
  }
  return block;
}

}  // namespace opmeter::text_proto
