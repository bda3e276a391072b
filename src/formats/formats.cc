#include "formats/formats.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>

#include "formats/onnxruntime/reader.h"
#include "formats/opm/opm.h"
#include "io/file.h"
#include "profile/merge.h"

namespace opmeter {
namespace {

constexpr std::size_t kHeadSize = std::size_t{64} << 10;

struct Format {
  bool (*recognises)(std::string_view head);
  Result<std::vector<Profile>> (*read)(Input& input);
};

template <Result<Profile> (*kRead)(Input&)>
Result<std::vector<Profile>> One(Input& input) {
  std::vector<Profile> profiles(1);
  OPMETER_ASSIGN(profiles[0], kRead(input));
  return profiles;
}

// The first that recognises a file reads it.
constexpr auto kFormats = std::to_array<Format>({
    {opm::Recognises, opm::Read},
    {onnxruntime::Recognises, One<onnxruntime::Read>},
});

Status ExplainUnknown(std::string_view head) {
  OPMETER_TRY(RefuseLfsPointer(head));
  if (head.find_first_not_of(" \t\r\n") == std::string_view::npos) {
    return BadInput(
        "it is empty; ONNX Runtime writes its profile only when profiling ends, so a process that "
        "was killed leaves none");
  }
  if (head.find_first_not_of("[] \t\r\n") == std::string_view::npos) {
    return BadInput("it holds no events; run the model before profiling ends");
  }
  if (head.starts_with('\x08') || (head.size() > 8 && head.substr(4, 4) == "ORTM")) {
    return BadInput("it looks like a model, not a profile; use `opmeter run` on it");
  }
  return BadInput("it is not a profile that opmeter reads (ONNX Runtime JSON, or .opm)");
}

Result<std::vector<Profile>> ReadFile(const std::filesystem::path& path) {
  OPMETER_ASSIGN(Input input, Input::Open(path));
  return ReadProfiles(input);
}

}  // namespace

Result<std::vector<Profile>> ReadProfiles(Input& input) {
  OPMETER_ASSIGN(std::string_view head, input.Peek(kHeadSize));
  head = head.substr(0, kHeadSize);
  for (const Format& format : kFormats) {
    if (format.recognises(head)) return format.read(input);
  }
  if (input.cut_short()) return BadInput("its compressed data is cut short before any content");
  return ExplainUnknown(head);
}

Result<std::vector<Profile>> ReadProfileFiles(std::span<const std::filesystem::path> paths) {
  std::vector<Profile> all;
  std::map<std::size_t, std::size_t> joined;
  for (const std::filesystem::path& path : paths) {
    OPMETER_ASSIGN(std::vector<Profile> profiles, ReadFile(path).WithContext(path.native()));
    for (Profile& profile : profiles) {
      profile.source.file = path;
      const auto session = std::ranges::find_if(all, [&](const Profile& other) {
        return profile.is_sample && other.is_sample && SameGraph(other, profile);
      });
      if (session != all.end()) {
        AppendRuns(*session, profile);
        ++joined[session - all.begin()];
      } else {
        all.push_back(std::move(profile));
      }
    }
  }
  for (const auto& [first, more] : joined) {
    all[first].warnings.push_back(
        {"files_joined", fmt::format("{} files that hold runs of one graph are shown as one "
                                     "profile; to see them apart, show each alone",
                                     more + 1)});
  }
  return all;
}

}  // namespace opmeter
