#include "runner/roof/roof.h"

#include <fmt/format.h>
#include <xxhash.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <sstream>

#include "analysis/roofline/doubts.h"
#include "analysis/roofline/roofline.h"
#include "io/atomic_file.h"
#include "runner/machine.h"
#include "runner/roof/kernels.h"
#include "runner/roof/measure.h"

namespace opmeter {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;
using std::chrono::seconds;

// A busy neighbour or a hot processor lowers a roof without a trace, so one is only trusted for
// long when a second measurement, made later, has agreed with it.
enum class Trust : std::uint8_t { kDisturbed, kCalm, kConfirmed };
// A machine can become slower for good, so no figure outlives this.
constexpr seconds kLife = std::chrono::days(30);
constexpr std::array<seconds, 3> kKeptFor = {1min, 1h, kLife};

struct Entry {
  Roof roof;
  Trust trust{};
  seconds first{};  // When the earliest measurement in it was made, in Unix time.
  seconds age{};    // Of the latest.
};

std::uint64_t Hash(std::string_view text, std::uint64_t seed = 0) {
  return XXH64(text.data(), text.size(), seed);
}

seconds UnixTime() {
  return std::chrono::floor<seconds>(std::chrono::system_clock::now().time_since_epoch());
}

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

// Empty where the user has none.
fs::path CacheFolder() {
  for (const auto& [variable, below] :
       {std::pair("OPMETER_CACHE", "roofs"), std::pair("XDG_CACHE_HOME", "opmeter/roofs"),
        std::pair("HOME", ".cache/opmeter/roofs")}) {
    const char* const value = std::getenv(variable);
    if (value != nullptr && *value != '\0') return fs::path(value) / below;
  }
  return {};
}

// One file of lines such as "peak 0 6.4e10" and "bandwidth 16384 2e11". The last is a hash of the
// others and of the machine, so a file that was damaged or brought from elsewhere is not read.
class Cache {
 public:
  explicit Cache(int threads) : threads_(threads) {
    constexpr int kMethod = 1;  // To be raised when the kernels or the file change.
    key_ = Hash(fmt::format("{} {} {} {} {}", kMethod, threads, DescribeMachine(), ProcessorModel(),
                            roof::Instructions()));
    if (const fs::path folder = CacheFolder(); !folder.empty())
      path_ = folder / fmt::format("{:016x}-{}.txt", key_, threads);
  }

  std::optional<Entry> Load() const {
    constexpr std::size_t kLongest = 4096;
    std::error_code absent;
    const fs::file_time_type written = fs::last_write_time(path_, absent);
    if (absent || !fs::is_regular_file(path_, absent)) return std::nullopt;
    std::string text(kLongest, '\0');
    std::ifstream file(path_);
    text.resize(static_cast<std::size_t>(file.read(text.data(), std::ssize(text)).gcount()));
    const std::string body = text.substr(0, text.rfind("check "));
    if (text != Sealed(body)) return std::nullopt;

    Entry entry{
        .roof = {threads_, roof::Instructions()},
        .age = abs(std::chrono::floor<seconds>(fs::file_time_type::clock::now() - written))};
    std::istringstream lines(body);
    std::string word;
    std::uint32_t number = 0;
    for (double amount = 0; lines >> word >> number >> amount && amount >= 1 && amount < 1e18;) {
      if (word == "trust" && number < kKeptFor.size()) {
        entry.trust = static_cast<Trust>(number);
        entry.first = seconds(static_cast<std::int64_t>(amount));
      }
      if (word == "peak" && number <= static_cast<std::uint32_t>(Arithmetic::kInt8))
        entry.roof.flops_per_second[static_cast<Arithmetic>(number)] = amount;
      if (word == "bandwidth") entry.roof.bytes_per_second[number] = amount;
    }
    if (entry.roof.bytes_per_second.empty() || abs(UnixTime() - entry.first) > kLife)
      return std::nullopt;
    return entry;
  }

  Status Save(const Entry& entry) const {
    if (path_.empty()) return {};
    std::string text =
        fmt::format("trust {} {}\n", static_cast<int>(entry.trust), entry.first.count());
    for (const auto& [arithmetic, rate] : entry.roof.flops_per_second)
      text += fmt::format("peak {} {}\n", static_cast<int>(arithmetic), rate);
    for (const auto& [bytes, rate] : entry.roof.bytes_per_second)
      text += fmt::format("bandwidth {} {}\n", bytes, rate);
    std::error_code reported_below;
    fs::create_directories(path_.parent_path(), reported_below);
    OPMETER_ASSIGN(AtomicFile file, AtomicFile::Create(path_));
    OPMETER_TRY(file.Write(Sealed(text)));
    return file.Commit();
  }

 private:
  std::string Sealed(const std::string& body) const {
    return fmt::format("{}check {:016x}\n", body, Hash(body, key_));
  }

  int threads_;
  std::uint64_t key_;
  fs::path path_;
};

// A backend that does not say is taken to use every core.
int ThreadsOf(const Source& source) {
  int threads = 0;
  for (const auto& [name, value] : source.settings) {
    if (name == "threads") std::from_chars(value.data(), value.data() + value.size(), threads);
  }
  const int cores = std::max(CountCores(), 1);
  return threads > 0 ? std::min(threads, cores) : cores;
}

// Short operators' times are too rough to tell, and so is the guess at what the caches hold.
bool IsBeaten(const Profile& profile) {
  const Result<Summary> summary = Summarise(profile, {});
  return summary.ok() && std::ranges::any_of(summary->operators, [](const OperatorSummary& op) {
           if (!op.cost || !op.cost->standing || op.self < op.calls * 50us) return false;
           const Standing& standing = *op.cost->standing;
           return standing.bound == Bound::kCompute && IsAboveRoof(standing);
         });
}

// The most by which a figure of the one is above that of the other.
double Lead(const std::map<Arithmetic, double>& rates, const std::map<Arithmetic, double>& others) {
  double lead = 1;
  for (const auto& [key, rate] : rates) {
    if (const auto other = others.find(key); other != others.end())
      lead = std::max(lead, rate / other->second);
  }
  return lead;
}

// Nothing makes a measurement too high, so each figure is the higher of the two.
Entry Combine(const roof::Measured& fresh, const std::optional<Entry>& cached) {
  constexpr double kAgreement = 1.1;
  Entry entry{fresh.roof, fresh.was_calm ? Trust::kCalm : Trust::kDisturbed, UnixTime()};
  if (!cached) return entry;
  const auto keep_higher = [](auto& rates, const auto& earlier) {
    for (const auto& [key, rate] : earlier) rates[key] = std::max(rates[key], rate);
  };
  keep_higher(entry.roof.flops_per_second, cached->roof.flops_per_second);
  keep_higher(entry.roof.bytes_per_second, cached->roof.bytes_per_second);
  entry.first = cached->first;
  const auto& now = fresh.roof.flops_per_second;
  const auto& before = cached->roof.flops_per_second;
  if (cached->trust == Trust::kDisturbed || Lead(now, before) > kAgreement) return entry;
  const bool agrees = fresh.was_calm && Lead(before, now) <= kAgreement;
  entry.trust = agrees ? Trust::kConfirmed : Trust::kCalm;
  return entry;
}

}  // namespace

void AddRoof(Profile& profile, const ProgressReport& progress) {
  const auto is_counted = [](const Operands& one) { return one.work.has_value(); };
  const auto needs_it = [&](const Operator& op) {
    return RunsOnProcessor(op) && std::ranges::any_of(op.operands, is_counted);
  };
  if (!profile.measurement || std::ranges::none_of(profile.operators, needs_it)) return;
  std::optional<Roof>& roof = profile.measurement->roof;
  const int threads = ThreadsOf(profile.source);
  const Cache cache(threads);
  std::optional<Entry> entry = cache.Load();
  if (entry) roof = entry->roof;
  if (!entry || entry->age > kKeptFor[static_cast<std::size_t>(entry->trust)] ||
      (entry->age > kKeptFor.front() && IsBeaten(profile))) {
    progress("measuring the roof", 0);
    if (const std::optional<roof::Measured> fresh = roof::Measure(threads)) {
      entry = Combine(*fresh, entry);
      roof = entry->roof;
      static_cast<void>(cache.Save(*entry));
    }
  }
  if (entry && entry->trust == Trust::kDisturbed) {
    profile.warnings.push_back({std::string(kUnsureRoof),
                                "the machine was busy while its peak rates were measured, so the "
                                "roofline's roof may be too low; a later run measures it again"});
  }
}

}  // namespace opmeter
