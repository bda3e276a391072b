#include "measure/workload/workload.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numbers>

#include "measure/inputs/files.h"
#include "measure/workload/recorded.h"

namespace opmeter {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t kMaxSamples = 100'000;

// One case for each file or folder in the folder, unless it is itself one set of ONNX's test data.
Result<Workload> WorkloadOfSamples(const fs::path& folder, const InputRequest& common) {
  OPMETER_ASSIGN(std::vector<fs::path> entries, ListSamples(folder));
  if (entries.empty())
    return BadInput("the folder holds no .npy or .npz file, and no test_data_set folder");
  if (std::ranges::all_of(entries, [](const fs::path& one) { return one.extension() == ".pb"; }))
    entries = {folder};
  if (entries.size() > kMaxSamples)
    return TooLarge(fmt::format("the folder holds more samples than the limit of {}", kMaxSamples));
  Workload workload;
  if (entries.size() > 1)
    workload.description = fmt::format("the {} samples in {}", entries.size(), folder.native());
  for (const fs::path& entry : entries)
    workload.cases.emplace_back(Case{common}).inputs.files.push_back({"", entry});
  return workload;
}

Result<Workload> CasesOf(const WorkloadRequest& request, const fs::path& model) {
  if (!request.like.empty())
    return WorkloadOfRecordings(request, model).WithContext("--like " + request.like.native());
  if (request.samples.empty()) return Workload{{{request.inputs}}};
  return WorkloadOfSamples(request.samples, request.inputs)
      .WithContext("--inputs " + request.samples.native());
}

}  // namespace

std::vector<std::size_t> Workload::Cycle() const {
  std::vector<std::pair<double, std::size_t>> places;
  for (std::size_t i = 0; i < cases.size(); ++i) {
    // Steps of the golden ratio keep neighbouring cases apart.
    const double phase = std::fmod(std::numbers::phi * static_cast<double>(i), 1);
    for (std::uint32_t turn = 0; turn < cases[i].weight; ++turn)
      places.emplace_back((turn + phase) / cases[i].weight, i);
  }
  std::ranges::sort(places);
  const auto order = std::views::values(places);
  return {order.begin(), order.end()};
}

Result<Workload> MakeWorkload(const WorkloadRequest& request, const fs::path& model) {
  OPMETER_ASSIGN(Workload workload, CasesOf(request, model));
  for (const auto& [name, size] : request.inputs.dimensions)
    workload.flags.push_back({"dim", fmt::format("{}={}", name, size)});
  workload.flags.insert(workload.flags.end(), request.flags.begin(), request.flags.end());
  return workload;
}

Workload Thinned(Workload workload, std::size_t most) {
  const std::size_t count = workload.cases.size();
  // Recorded traffic has few cases, and each has its own weight or latency.
  if (count <= most || std::ranges::any_of(workload.cases, [](const Case& one) {
        return one.weight != 1 || one.expected != Case().expected;
      }))
    return workload;
  std::vector<Case> cases;
  for (std::size_t i = 0; i < most; ++i) cases.push_back(workload.cases[i * count / most]);
  workload.cases = std::move(cases);
  workload.description = fmt::format("timed on {} of {}", most, workload.description);
  return workload;
}

std::vector<const std::vector<Tensor>*> InputsInCycle(std::span<const Inputs> inputs,
                                                      std::span<const std::size_t> cycle,
                                                      std::uint64_t first, std::uint64_t count) {
  std::vector<const std::vector<Tensor>*> runs(count);
  for (auto& run : runs) run = &inputs[cycle[first++ % cycle.size()]].tensors;
  return runs;
}

}  // namespace opmeter
