#include "formats/executorch/reader.h"

#include "formats/content.h"
#include "formats/executorch/blocks.h"

namespace opmeter::executorch {
namespace {

constexpr std::size_t kWord = sizeof(flatbuffers::uoffset_t);

// The identifier follows the size and the root's offset.
bool HasIdentifier(std::string_view head) {
  return head.size() >= 3 * kWord && head.substr(2 * kWord, kWord) == stored::DumpIdentifier();
}

}  // namespace

bool Recognises(Input& input) { return HasIdentifier(Head(input)); }

Result<std::vector<Profile>> Read(Input& input) {
  OPMETER_ASSIGN(const std::string_view content, Whole(input));
  // A copy is aligned, wherever the content lies in the input's buffer.
  std::vector<std::uint8_t> bytes(content.begin(), content.end());
  const std::size_t size = kWord + flatbuffers::GetPrefixedSize(bytes.data());
  if (size > bytes.size()) return BadInput("it is an ETDump that is cut short; copy it again");
  // A table takes at least a word, so a file can have more tables than words only by listing the
  // same tables repeatedly.
  constexpr flatbuffers::uoffset_t kMostDepth = 16;
  flatbuffers::Verifier verifier(bytes.data(), size, kMostDepth,
                                 static_cast<flatbuffers::uoffset_t>(size / kWord));
  if (size < 3 * kWord || !stored::VerifySizePrefixedDumpBuffer(verifier)) {
    return BadInput("it is an ETDump that is damaged; write and copy it in binary mode");
  }
  std::vector<Profile> profiles(1);
  OPMETER_ASSIGN(profiles[0], ProfileOf(*stored::GetSizePrefixedDump(bytes.data())));
  return profiles;
}

}  // namespace opmeter::executorch
