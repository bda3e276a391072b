#include "runner/workload/workload.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numbers>

#include "runner/workload/recorded.h"

namespace opmeter {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t kMaxSamples = 1000;

Result<std::vector<fs::path>> EntriesOf(const fs::path& folder) {
  std::error_code error;
  std::vector<fs::path> entries(fs::directory_iterator(folder, error), {});
  if (error) return SystemError(error.value(), "cannot list it");
  std::erase_if(entries, [&](const fs::path& entry) {
    const bool is_array = entry.extension() == ".npy" || entry.extension() == ".npz";
    return entry.filename().native().starts_with('.') ||
           !(is_array || fs::is_directory(entry, error));
  });
  std::ranges::sort(entries);
  return entries;
}

// One case for each .npy and .npz file in the folder, or for each folder of .npy files that are
// named for the inputs.
Result<Workload> WorkloadOfSamples(const fs::path& folder, const InputRequest& common) {
  OPMETER_ASSIGN(const std::vector<fs::path> entries, EntriesOf(folder));
  if (entries.empty()) return BadInput("it holds no .npy or .npz file");
  if (entries.size() > kMaxSamples)
    return TooLarge(fmt::format("it holds more samples than the limit of {}", kMaxSamples));
  Workload workload;
  if (entries.size() > 1)
    workload.description = fmt::format("the {} samples in {}", entries.size(), folder.native());
  for (const fs::path& entry : entries) {
    std::vector<InputFile>& files = workload.cases.emplace_back(Case{common}).inputs.files;
    if (std::error_code ignored; !fs::is_directory(entry, ignored)) {
      files.push_back({"", entry});
      continue;
    }
    OPMETER_ASSIGN(const std::vector<fs::path> parts, EntriesOf(entry).WithContext(entry.native()));
    if (parts.empty()) return BadInput("it holds no .npy file").WithContext(entry.native());
    for (const fs::path& part : parts) files.push_back({part.stem(), part});
  }
  return workload;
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
  if (!request.like.empty())
    return WorkloadOfRecordings(request, model).WithContext("--like " + request.like.native());
  if (request.samples.empty()) return Workload{{{request.inputs}}};
  return WorkloadOfSamples(request.samples, request.inputs)
      .WithContext("--inputs " + request.samples.native());
}

Result<worker::Timings> RunCycle(Worker& worker, std::span<const Inputs> inputs,
                                 std::span<const std::size_t> cycle, std::uint64_t first,
                                 std::uint64_t count) {
  worker::Timings all;
  const auto case_at = [&](std::uint64_t run) { return cycle[(first + run) % cycle.size()]; };
  for (std::uint64_t done = 0; done < count; done = all.latencies.size()) {
    std::uint64_t runs = 1;
    while (done + runs < count && case_at(done + runs) == case_at(done)) ++runs;
    OPMETER_TRY(worker.Ask(worker::SetInputs{inputs[case_at(done)].tensors}).status());
    OPMETER_ASSIGN(const worker::Timings part, worker.Ask(worker::RunMany{runs}));
    all.latencies.insert(all.latencies.end(), part.latencies.begin(), part.latencies.end());
    all.cpu_time += part.cpu_time;
    all.wall_time += part.wall_time;
  }
  return all;
}

}  // namespace opmeter
