#include "runtimes/saved_links.h"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <map>

#include "core/profile/recorded.h"
#include "formats/formats.h"
#include "runtimes/driver.h"
#include "runtimes/model_file.h"

namespace opmeter {
namespace {

bool CanLink(const Profile& profile, const Model& model) {
  return profile.source.traits->links_by_names &&
         profile.source.format == DriverOf(model.runtime).format;
}

}  // namespace

Status LinkToModel(std::vector<Profile>& profiles, const std::string& path) {
  OPMETER_ASSIGN(const Model model, ReadModelFile(path));
  // A recording holds several models, and knows their hashes.
  const auto is_another = [&](const Profile& profile) {
    return profile.recorded && !profile.recorded->hash.empty() &&
           profile.recorded->hash != model.hash;
  };
  if (std::ranges::all_of(profiles, is_another))
    return BadInput("this file is not one of the recorded models").WithContext(path);
  for (Profile& profile : profiles) {
    if (is_another(profile)) continue;
    // Links that came from the graph that ran are better than any from names.
    if (profile.source.model_hash == model.hash) continue;
    if (!CanLink(profile, model)) {
      const auto title = [](const Driver& one) {
        return TraitsOf(one.format).links_by_names ? one.info.title : "";
      };
      return BadInput(
                 fmt::format(
                     "--model works only with {} profiles, and needs a model for the same runtime",
                     JoinOverDrivers(" and ", title)))
          .WithContext(profile.source.file);
    }
    if (profile.is_measurement()) {
      return BadInput(
                 "it was measured on a different model, and is already linked to that model's "
                 "nodes; leave out --model")
          .WithContext(profile.source.file);
    }
    DriverOf(model.runtime).link(profile, model, nullptr);
    profile.source.model = path;
    profile.source.model_hash = model.hash;
  }
  return {};
}

void LinkRecordedModels(std::span<Profile> profiles) {
  std::map<std::filesystem::path, std::vector<Profile*>> by_path;
  for (Profile& profile : profiles) {
    if (profile.is_recording() && profile.source.traits->links_by_names &&
        profile.source.model_hash.empty() && !profile.operators.empty())
      by_path[profile.source.model].push_back(&profile);
  }
  for (const auto& [path, of_path] : by_path) {
    if (std::error_code absent; !path.is_absolute() || !is_regular_file(path, absent)) continue;
    const Result<Model> model = ReadModelFile(path);
    for (Profile* profile : of_path) {
      if (!model.ok() || model->hash != profile->recorded->hash || !CanLink(*profile, *model))
        continue;
      DriverOf(model->runtime).link(*profile, *model, nullptr);
      profile->source.model_hash = model->hash;
    }
  }
}

}  // namespace opmeter
