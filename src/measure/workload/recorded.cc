#include "measure/workload/recorded.h"

#include <fmt/format.h>

#include <algorithm>
#include <boost/algorithm/string/classification.hpp>
#include <boost/algorithm/string/split.hpp>
#include <charconv>
#include <cmath>
#include <numeric>

#include "app/wire/shapes.h"
#include "base/os_control_group.h"
#include "core/io/file.h"
#include "core/profile/recorded.h"
#include "formats/files.h"
#include "formats/numpy/numpy.h"
#include "formats/opr/kept_inputs.h"
#include "runtimes/model_file.h"

namespace opmeter {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;

// One recorded shape, in a form that can be run.
struct Demand {
  std::vector<Shape> shapes;
  double runs = 0;
  MeanNanos latency{};
  std::uint32_t picks = 0;      // In a cycle.
  std::vector<fs::path> files;  // Kept inputs, and no more of them than picks.
};

// Picks the only recorded model, or else the model with the same hash, or else the same file name.
Result<Profile> FindModel(std::vector<Profile> profiles, const fs::path& path) {
  std::erase_if(profiles, [](const Profile& one) {
    return !one.recorded || one.recorded->runs.total() == 0;
  });
  if (profiles.empty())
    return BadInput("there is no recorded run here; `opmeter record` makes recordings");
  if (profiles.size() == 1) return std::move(profiles[0]);
  // One file may have been recorded under several settings.
  std::ranges::stable_sort(profiles, std::greater(),
                           [](const Profile& one) { return one.recorded->runs.time; });
  OPMETER_ASSIGN(const Model model, ReadModelFile(path));
  auto found = std::ranges::find(profiles, model.hash,
                                 [](const Profile& one) { return one.recorded->hash; });
  if (found == profiles.end()) {
    found = std::ranges::find(profiles, path.filename(), [](const Profile& one) {
      return fs::path(one.source.model).filename();
    });
  }
  if (found != profiles.end()) return std::move(*found);
  return BadInput(fmt::format(
      "none of the {} recorded models has the content or the name of {}; the busiest is {}",
      profiles.size(), path.filename().native(), profiles[0].source.model));
}

// Parses text such as "1x3x48x192, scalar". Returns nothing if the text has another form.
std::optional<std::vector<Shape>> ShapesIn(const std::string& text) {
  std::vector<std::string> words;
  boost::split(words, text, boost::is_any_of(", "), boost::token_compress_on);
  std::vector<Shape> shapes;
  for (const std::string& word : words) {
    Shape& shape = shapes.emplace_back();
    const char* const end = std::to_address(word.end());
    for (const char* next = word.data(); word != "scalar"; ++next) {
      const auto [rest, error] = std::from_chars(next, end, shape.emplace_back());
      if (error != std::errc() || shape.back() < 0 || (rest != end && *rest != 'x'))
        return std::nullopt;
      if (rest == end) break;
      next = rest;
    }
  }
  return shapes;
}

// From the quickest to the slowest.
std::vector<Demand> DemandsOf(const Recorded& recorded, std::vector<Warning>& warnings) {
  std::vector<Demand> demands;
  std::uint64_t unknown = 0;
  for (const RecordedShape& shape : recorded.shapes) {
    const RecordedRuns& runs = shape.runs;
    const std::uint64_t worked = runs.total() - runs.failed;
    std::optional<std::vector<Shape>> shapes = ShapesIn(shape.example);
    if (!shapes) unknown += worked;
    if (!shapes || worked == 0) continue;
    const MeanNanos latency = runs.latency.mean ? MeanNanos(*runs.latency.mean)
                                                : runs.time / static_cast<double>(runs.total());
    demands.push_back(
        {*std::move(shapes), static_cast<double>(worked), std::clamp<MeanNanos>(latency, 1ns, 1h)});
  }
  if (unknown > 0) {
    warnings.push_back(
        {"unknown_shapes",
         fmt::format("{} of the {} recorded runs have no known shape, and are not in the mix",
                     unknown, recorded.runs.total())});
  }
  std::ranges::stable_sort(demands, {}, &Demand::latency);
  return demands;
}

// Picks so many runs at even steps through all of them, and gives their mean latency.
MeanNanos Pick(std::vector<Demand>& demands, double all_runs, double length) {
  double below = 0;
  MeanNanos time{};
  for (Demand& demand : demands) {
    const double before = std::round(below / all_runs * length);
    below += demand.runs;
    demand.picks = static_cast<std::uint32_t>(std::round(below / all_runs * length) - before);
    time += demand.picks * demand.latency;
  }
  return time / length;
}

// The shortest cycle whose mean latency is the recorded one. Rare slow shapes make it long.
void PickCycle(std::vector<Demand>& demands, std::vector<Warning>& warnings) {
  constexpr double kClose = 0.02;
  constexpr double kLongest = 8192;
  double runs = 0;
  MeanNanos time{};
  for (const Demand& demand : demands) {
    runs += demand.runs;
    time += demand.runs * demand.latency;
  }
  const MeanNanos mean = time / runs;
  const double longest = std::min({runs, kLongest, std::max(std::floor(20s / mean), 8.0)});
  const auto error_of = [&](double length) {
    return std::abs(Pick(demands, runs, length) / mean - 1);
  };
  double best = std::min(std::clamp(std::floor(3s / mean), 8.0, 128.0), runs);
  double least_error = error_of(best);
  for (auto length = static_cast<int>(best) + 1; length <= longest && least_error > kClose;
       ++length) {
    const double error = error_of(length);
    if (error < least_error) best = length;
    least_error = std::min(least_error, error);
  }
  if (error_of(best) > 2 * kClose) {
    warnings.push_back(
        {"rough_mix",
         fmt::format(
             "some shapes are too rare for a mix of {} runs to hold them in proportion, so its "
             "mean may be {:.0f}% off the recorded one",
             best, 100 * least_error)});
  }
  std::erase_if(demands, [](const Demand& demand) { return demand.picks == 0; });
}

// Kept files have their inputs in any order.
std::vector<Shape> Sorted(std::vector<Shape> shapes) {
  std::ranges::sort(shapes);
  return shapes;
}

wire::Word SizeClassOf(const std::vector<Shape>& shapes) {
  std::string text;
  for (const Shape& shape : Sorted(shapes)) text += (text.empty() ? "" : ", ") + FormatShape(shape);
  return wire::ClassesOf(text).fine;
}

// Gives each kept input to the demand of its shape, or else to one of its size class that has none.
// The slowest run's inputs stand in only where no others do, since they are no fair draw.
Status AddKeptInputs(const fs::path& recordings, const Recorded& recorded,
                     std::vector<Demand>& demands) {
  std::vector<KeptInput> kept = KeptInputsBeside(recordings, recorded.hash);
  std::ranges::stable_sort(kept, {}, &KeptInput::slowest_ns);
  for (const KeptInput& file : kept) {
    const auto read = [&]() -> Result<std::vector<Tensor>> {
      OPMETER_ASSIGN(const MappedFile mapped, MappedFile::Open(file.path));
      return numpy::ReadNpz(mapped.bytes(), os::AvailableMemory() / 2);
    };
    OPMETER_ASSIGN(const std::vector<Tensor> tensors, read().WithContext(file.path.native()));
    std::vector<Shape> shapes(tensors.size());
    std::ranges::transform(tensors, shapes.begin(), &Tensor::shape);
    auto demand = std::ranges::find(demands, Sorted(shapes),
                                    [](const Demand& one) { return Sorted(one.shapes); });
    if (demand == demands.end()) {
      demand = std::ranges::find_if(demands, [&](const Demand& one) {
        return one.files.empty() && SizeClassOf(one.shapes) == SizeClassOf(shapes);
      });
    }
    if (demand != demands.end() &&
        demand->files.size() < (file.slowest_ns == 0 ? demand->picks : 1))
      demand->files.push_back(file.path);
  }
  return {};
}

}  // namespace

Result<Workload> WorkloadOfRecordings(const WorkloadRequest& request, const fs::path& model) {
  OPMETER_ASSIGN(std::vector<Profile> profiles, ReadProfileFiles({&request.like, 1}));
  OPMETER_ASSIGN(const Profile profile, FindModel(MergeRecordings(std::move(profiles)), model));
  const Recorded& recorded = *profile.recorded;
  Workload workload;
  if (profile.source.threads > 0) workload.threads = profile.source.threads;
  std::vector<Demand> demands = DemandsOf(recorded, workload.warnings);
  if (demands.empty()) return BadInput("no successful recorded run has a known input shape");
  PickCycle(demands, workload.warnings);
  // Values that the user gives take the place of the kept ones.
  if (request.inputs.files.empty()) OPMETER_TRY(AddKeptInputs(request.like, recorded, demands));

  std::size_t real = 0;
  for (const Demand& demand : demands) {
    Case one{request.inputs, demand.picks, std::chrono::ceil<Nanos>(demand.latency)};
    const auto count = static_cast<std::uint32_t>(demand.files.size());
    for (std::uint32_t i = 0; i < count; ++i, ++real) {
      Case& with_file = workload.cases.emplace_back(one);
      with_file.inputs.files = {{"", demand.files[i]}};
      with_file.weight = (demand.picks + i) / count;
    }
    if (count > 0) continue;
    const bool has_names = recorded.input_names.size() == demand.shapes.size();
    for (std::size_t i = 0; i < demand.shapes.size(); ++i)
      one.inputs.recorded.emplace_back(has_names ? recorded.input_names[i] : "", demand.shapes[i]);
    workload.cases.push_back(std::move(one));
  }
  if (workload.cases.size() == 1) workload.cases[0].weight = 1;

  workload.description = fmt::format("like {} recorded runs: {} shape{}", recorded.runs.total(),
                                     demands.size(), demands.size() == 1 ? "" : "s");
  if (real > 0)
    workload.description += fmt::format(", {} kept input{}", real, real == 1 ? "" : "s");
  if (const std::optional<Nanos> mean = recorded.runs.latency.mean)
    workload.description +=
        fmt::format("; their mean latency was {:.4g} ms", MeanNanos(*mean) / 1ms);
  return workload;
}

}  // namespace opmeter
