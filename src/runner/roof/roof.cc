#include "runner/roof/roof.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <filesystem>
#include <fstream>

#include "analysis/roofline/roofline.h"
#include "base/hash.h"
#include "io/atomic_file.h"
#include "runner/machine.h"
#include "runner/roof/kernels.h"
#include "runner/roof/measure.h"

namespace opmeter {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;

// A busy neighbour or a hot processor lowers a roof without a trace, so one is only trusted for long
// when a second measurement, made later, has agreed with it.
enum class Trust : std::uint8_t { kDisturbed, kCalm, kConfirmed };
constexpr std::array<std::chrono::seconds, 3> kKeptFor = {1min, 1h, std::chrono::days(30)};

struct Entry {
  Roof roof;
  Trust trust{};
};

// What tells apart processors that a hypervisor gives one name, or none.
std::string ProcessorModel() {
  std::ifstream lines("/proc/cpuinfo");
  std::string model;
  for (std::string line; std::getline(lines, line) && !line.empty();) {
    for (const char* key : {"model", "stepping", "flags", "Features", "CPU "}) {
      if (line.starts_with(key)) model += line;
    }
  }
  return model;
}

// Empty where the user has no cache.
fs::path PathFor(int threads) {
  constexpr int kMethod = 1;  // To be raised when the kernels or the file change.
  const auto folder = [](const char* variable, const char* below) {
    const char* const value = std::getenv(variable);
    return value == nullptr || *value == '\0' ? fs::path() : fs::path(value) / below;
  };
  fs::path cache = folder("OPMETER_CACHE", "");
  if (cache.empty()) cache = folder("XDG_CACHE_HOME", "opmeter");
  if (cache.empty()) cache = folder("HOME", ".cache/opmeter");
  if (cache.empty()) return cache;
  const std::string machine = fmt::format("{} {} {} {}", kMethod, DescribeMachine(), ProcessorModel(),
                                          roof::Instructions());
  return cache / "roofs" / fmt::format("{:016x}-{}.txt", Hash(machine), threads);
}

// Lines of a word and numbers: "trust 1", "peak 0 6.4e10", "bandwidth 16384 2e11", and last "end".
std::optional<Entry> Load(const fs::path& path, int threads) {
  if (std::error_code absent; !fs::is_regular_file(path, absent)) return std::nullopt;
  std::ifstream file(path);
  Entry entry{{threads, roof::Instructions()}};
  std::string word;
  std::uint64_t number = 0;
  if (!(file >> word >> number) || word != "trust" || number >= kKeptFor.size())
    return std::nullopt;
  entry.trust = static_cast<Trust>(number);
  for (double rate = 0; file >> word >> number >> rate && rate >= 1 && rate < 1e18;) {
    if (word == "bandwidth") entry.roof.bytes_per_second[number] = rate;
    if (word == "peak" && number <= static_cast<std::uint64_t>(Arithmetic::kInt8))
      entry.roof.flops_per_second[static_cast<Arithmetic>(number)] = rate;
  }
  const bool is_whole = word == "end" && !entry.roof.bytes_per_second.empty() &&
                        entry.roof.flops_per_second.contains(Arithmetic::kFloat32);
  return is_whole ? std::optional(entry) : std::nullopt;
}

Status Save(const fs::path& path, const Entry& entry) {
  std::string text = fmt::format("trust {}\n", static_cast<int>(entry.trust));
  for (const auto& [arithmetic, rate] : entry.roof.flops_per_second)
    text += fmt::format("peak {} {}\n", static_cast<int>(arithmetic), rate);
  for (const auto& [bytes, rate] : entry.roof.bytes_per_second)
    text += fmt::format("bandwidth {} {}\n", bytes, rate);
  std::error_code reported_below;
  fs::create_directories(path.parent_path(), reported_below);
  OPMETER_ASSIGN(AtomicFile file, AtomicFile::Create(path));
  OPMETER_TRY(file.Write(text + "end\n"));
  return file.Commit();
}

bool IsDue(const fs::path& path, Trust trust) {
  std::error_code absent;
  const fs::file_time_type written = fs::last_write_time(path, absent);
  const fs::file_time_type now = fs::file_time_type::clock::now();
  const std::chrono::seconds kept = kKeptFor[static_cast<std::size_t>(trust)];
  return absent || written < now - kept || written > now + kept;
}

// Short operators' times are too rough to tell, and one that works in place moves fewer bytes than
// are counted.
bool IsBeaten(const Profile& profile) {
  const Result<Summary> summary = Summarise(profile, {});
  return summary.ok() && std::ranges::any_of(summary->operators, [](const OperatorSummary& op) {
           if (!op.cost || !op.cost->standing || op.self < op.calls * 50us) return false;
           const Standing& standing = *op.cost->standing;
           return standing.roof_share > (standing.bound == Bound::kCompute ? 1.05 : 2);
         });
}

// Gives the most by which a figure of one is above that of the other.
template <typename Key>
double KeepHigher(std::map<Key, double>& rates, const std::map<Key, double>& earlier) {
  double gap = 1;
  for (auto& [key, rate] : rates) {
    const auto old = earlier.find(key);
    if (old == earlier.end()) continue;
    gap = std::max({gap, rate / old->second, old->second / rate});
    rate = std::max(rate, old->second);
  }
  return gap;
}

Entry Combine(const roof::Measured& fresh, const std::optional<Entry>& cached) {
  constexpr double kAgreement = 1.1;
  Entry entry{fresh.roof, fresh.was_calm ? Trust::kCalm : Trust::kDisturbed};
  if (!cached) return entry;
  const double gap = KeepHigher(entry.roof.flops_per_second, cached->roof.flops_per_second);
  KeepHigher(entry.roof.bytes_per_second, cached->roof.bytes_per_second);
  if (cached->trust == Trust::kDisturbed) return entry;
  entry.trust = fresh.was_calm && gap < kAgreement ? Trust::kConfirmed : Trust::kCalm;
  return entry;
}

}  // namespace

void AddRoof(Profile& profile, int threads, const ProgressReport& progress) {
  const auto needs_it = [](const Operator& op) {
    return RunsOnProcessor(op) &&
           std::ranges::any_of(op.operands, [](const Operands& one) { return one.work.has_value(); });
  };
  if (!profile.measurement || std::ranges::none_of(profile.operators, needs_it)) return;
  std::optional<Roof>& roof = profile.measurement->roof;
  threads = std::max(std::min(threads, CountCores()), 1);
  const fs::path path = PathFor(threads);
  std::optional<Entry> entry = Load(path, threads);
  if (entry) roof = entry->roof;
  const bool is_due = entry && IsDue(path, entry->trust);
  if (!entry || is_due || IsBeaten(profile)) {
    progress("measuring the roof", 0);
    if (const std::optional<roof::Measured> fresh = roof::Measure(threads)) {
      // A machine can become slower for good, so no figure outlives its month.
      if (is_due && entry && entry->trust == Trust::kConfirmed) entry.reset();
      entry = Combine(*fresh, entry);
      roof = entry->roof;
      if (!path.empty()) static_cast<void>(Save(path, *entry));
    }
  }
  if (entry && entry->trust == Trust::kDisturbed) {
    profile.warnings.push_back(
        {"unsure_roof",
         "other programs ran while the roof was measured, so it may be too low; a later run "
         "measures it again"});
  }
}

}  // namespace opmeter
