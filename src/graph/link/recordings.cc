#include "graph/link/recordings.h"

#include <filesystem>
#include <map>

#include "graph/link/link.h"
#include "graph/model_file.h"
#include "profile/recorded.h"

namespace opmeter {

void LinkRecordedModels(std::span<Profile> profiles) {
  std::map<std::filesystem::path, std::vector<Profile*>> by_path;
  for (Profile& profile : profiles) {
    if (profile.recorded && profile.source.format == "onnxruntime" &&
        profile.source.model_hash.empty() && !profile.operators.empty())
      by_path[profile.source.model].push_back(&profile);
  }
  for (const auto& [path, of_path] : by_path) {
    if (std::error_code absent; !path.is_absolute() || !is_regular_file(path, absent)) continue;
    const Result<Model> model = ReadModelFile(path);
    for (Profile* profile : of_path) {
      if (!model.ok() || model->hash != profile->recorded->hash ||
          model->format > ModelFormat::kOrt)
        continue;
      LinkOperators(*profile, model->graph, nullptr);
      profile->source.model_hash = model->hash;
    }
  }
}

}  // namespace opmeter
