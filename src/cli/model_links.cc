#include "cli/model_links.h"

#include <algorithm>

#include "graph/link/link.h"
#include "graph/model_file.h"
#include "profile/recorded.h"

namespace opmeter::cli {

Status AddLinks(std::vector<Profile>& profiles, const std::string& path) {
  OPMETER_ASSIGN(const Model model, ReadModelFile(path));
  // A recording holds several models, and knows their hashes.
  const auto is_another = [&](const Profile& profile) {
    return profile.recorded && !profile.recorded->hash.empty() &&
           profile.recorded->hash != model.hash;
  };
  if (std::ranges::all_of(profiles, is_another))
    return BadInput("no recorded model is this file").WithContext(path);
  for (Profile& profile : profiles) {
    if (is_another(profile)) continue;
    // Links that came from the graph that ran are better than any from names.
    if (profile.source.model_hash == model.hash) continue;
    if (profile.source.format != "onnxruntime" || model.format > ModelFormat::kOrt) {
      return BadInput("--model links only ONNX Runtime's profiles, to ONNX models")
          .WithContext(profile.source.file);
    }
    if (profile.measurement) {
      return BadInput(
                 "it was measured on another model, and has that one's links; leave out --model")
          .WithContext(profile.source.file);
    }
    LinkOperators(profile, model.graph, nullptr);
    profile.source.model = path;
    profile.source.model_hash = model.hash;
  }
  return {};
}

}  // namespace opmeter::cli
