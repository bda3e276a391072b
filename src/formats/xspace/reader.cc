#include "formats/xspace/reader.h"

#include <fmt/format.h>
#include <google/protobuf/io/coded_stream.h>

#include <algorithm>

#include "formats/content.h"
#include "formats/text_proto.h"
#include "formats/xspace/space.h"

namespace opmeter::xspace {
namespace {

// A protobuf has no mark. This one starts with a plane: its id, unless that is 0, then its name.
bool IsBinary(std::string_view head) {
  constexpr std::uint32_t kPlaneTag = 0x0a;
  constexpr std::uint32_t kIdTag = 0x08;
  constexpr std::uint32_t kNameTag = 0x12;
  google::protobuf::io::CodedInputStream stream(reinterpret_cast<const std::uint8_t*>(head.data()),
                                                static_cast<int>(head.size()));
  std::uint64_t number = 0;
  if (stream.ReadTag() != kPlaneTag || !stream.ReadVarint64(&number)) return false;
  std::uint32_t tag = stream.ReadTag();
  if (tag == kIdTag && stream.ReadVarint64(&number)) tag = stream.ReadTag();
  if (tag != kNameTag || !stream.ReadVarint64(&number)) return false;
  const std::string_view name = head.substr(stream.CurrentPosition(), number);
  return name.starts_with("/host:") || name.starts_with("/device:") || name == "Task Environment";
}

bool IsText(std::string_view head) {
  head.remove_prefix(std::min(head.find_first_not_of(" \t\r\n"), head.size()));
  return head.starts_with("planes {") || head.starts_with("planes: {");
}

Status ParseText(std::string_view content, stored::Space& space) {
  const std::optional<int> bad_line = text_proto::Merge(std::string(content), space);
  if (!bad_line) return {};
  return BadInput(fmt::format(
      "it is an XSpace as text, but is cut short or damaged at line {}; show the .xplane.pb file",
      *bad_line));
}

Status ParseBinary(std::string_view content, stored::Space& space) {
  if (space.ParseFromArray(content.data(), static_cast<int>(content.size()))) return {};
  return BadInput("it is an XSpace that is cut short or damaged; copy it again in binary mode");
}

}  // namespace

bool Recognises(Input& input) { return IsBinary(Head(input)) || IsText(Head(input)); }

Result<std::vector<Profile>> Read(Input& input) {
  const bool is_binary = IsBinary(Head(input));
  OPMETER_ASSIGN(const std::string_view content, Whole(input));
  google::protobuf::Arena arena;
  stored::Space& space = *google::protobuf::Arena::CreateMessage<stored::Space>(&arena);
  OPMETER_TRY(is_binary ? ParseBinary(content, space) : ParseText(content, space));
  std::vector<Profile> profiles(1);
  OPMETER_ASSIGN(profiles[0], ProfileOf(space));
  return profiles;
}

}  // namespace opmeter::xspace
