#include "analysis/compare/recordings.h"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <functional>
#include <map>

#include "core/profile/recorded.h"

namespace opmeter {
namespace {

using Model = std::vector<Profile>;

std::vector<Model> ModelsOf(std::vector<Profile> profiles) {
  std::map<std::uint64_t, Model> by_key;
  for (Profile& profile : profiles) {
    if (profile.recorded->model > 1 && profile.recorded->runs.timed.count > 0)
      by_key[profile.recorded->key].push_back(std::move(profile));
  }
  std::vector<Model> models;
  for (auto& [key, model] : by_key) models.push_back(std::move(model));
  return models;
}

MeanNanos TimeOf(const Model& model) {
  MeanNanos time{};
  for (const Profile& profile : model) time += profile.recorded->runs.time;
  return time;
}

}  // namespace

std::vector<Both<Model>> PairModels(Both<std::vector<Profile>> profiles,
                                    std::vector<Warning>& warnings) {
  Both<std::vector<Model>> left = {ModelsOf(std::move(profiles[0])),
                                   ModelsOf(std::move(profiles[1]))};
  const bool are_alone = left[0].size() == 1 && left[1].size() == 1;
  const std::vector<std::function<std::string(const Profile&)>> ways = {
      [](const Profile& one) { return std::to_string(one.recorded->key); },
      [](const Profile& one) { return one.recorded->hash; },
      [](const Profile& one) {
        return std::filesystem::path(one.source.model).filename().native();
      },
      [&](const Profile& /*one*/) { return are_alone ? "any" : ""; }};
  std::vector<Both<Model>> pairs;
  for (const auto& way : ways) {
    std::map<std::string, Both<std::vector<Model*>>> alike;
    for (const std::size_t side : {0, 1}) {
      for (Model& model : left[side]) alike[way(model[0])][side].push_back(&model);
    }
    for (const auto& [name, sides] : alike) {
      if (!name.empty() && sides[0].size() == 1 && sides[1].size() == 1)
        pairs.push_back({std::exchange(*sides[0][0], {}), std::exchange(*sides[1][0], {})});
    }
    for (std::vector<Model>& side : left) std::erase_if(side, std::mem_fn(&Model::empty));
  }
  for (const std::size_t side : {0, 1}) {
    for (const Model& model : left[side])
      warnings.push_back(
          {"unpaired_model", fmt::format("{} in {} was not compared: the other side has no single "
                                         "matching model with timed runs",
                                         model[0].source.model, side == 0 ? "A" : "B")});
  }
  std::ranges::stable_sort(pairs, std::greater(),
                           [](const Both<Model>& pair) { return TimeOf(pair[0]); });
  return pairs;
}

}  // namespace opmeter
