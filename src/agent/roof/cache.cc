#include "agent/roof/cache.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <fstream>
#include <random>
#include <sstream>

#include "agent/cache.h"
#include "agent/os/os.h"
#include "agent/roof/kernels.h"
#include "agent/roof/measure.h"
#include "base/hash.h"

namespace opmeter::agent {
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

seconds UnixTime() {
  return std::chrono::floor<seconds>(std::chrono::system_clock::now().time_since_epoch());
}

// One file of lines such as "peak 0 6.4e10" and "bandwidth 16384 2e11". The last is a hash of the
// others and of the machine, so a file that was damaged or brought from elsewhere is not read.
class Cache {
 public:
  explicit Cache(int threads) : threads_(threads) {
    constexpr int kMethod = 2;  // To be raised when the kernels or the file change.
    key_ = Hash(fmt::format("{} {} {} {} {}", kMethod, threads, os::DescribeMachine(),
                            os::ProcessorModel(), roof::Instructions()));
    if (const fs::path folder = CacheFolder(); !folder.empty())
      path_ = folder / "roofs" / fmt::format("{:016x}-{}.txt", key_, threads);
  }

  std::optional<Entry> Load() const {
    constexpr std::size_t kLongest = 4096;
    std::error_code absent;
    const fs::file_time_type written = fs::last_write_time(path_, absent);
    if (absent || !fs::is_regular_file(path_, absent)) return std::nullopt;
    std::string text(kLongest, '\0');
    std::ifstream file(path_, std::ios::binary);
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

  // If it fails, the roof is only measured again.
  void Save(const Entry& entry) const {
    if (path_.empty()) return;
    std::string text =
        fmt::format("trust {} {}\n", static_cast<int>(entry.trust), entry.first.count());
    for (const auto& [arithmetic, rate] : entry.roof.flops_per_second)
      text += fmt::format("peak {} {}\n", static_cast<int>(arithmetic), rate);
    for (const auto& [bytes, rate] : entry.roof.bytes_per_second)
      text += fmt::format("bandwidth {} {}\n", bytes, rate);
    std::error_code ignored;
    fs::create_directories(path_.parent_path(), ignored);
    const fs::path draft = fmt::format("{}.{:x}", path_.string(), std::random_device()());
    if (std::ofstream(draft, std::ios::binary) << Sealed(text) << std::flush)
      fs::rename(draft, path_, ignored);
    fs::remove(draft, ignored);
  }

 private:
  std::string Sealed(const std::string& body) const {
    return fmt::format("{}check {:016x}\n", body, Hash(body, key_));
  }

  int threads_;
  std::uint64_t key_;
  fs::path path_;
};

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

KnownRoof Known(const std::optional<Entry>& entry) {
  if (!entry) return {};
  return {.roof = entry->roof,
          .was_disturbed = entry->trust == Trust::kDisturbed,
          .is_recent = entry->age <= kKeptFor.front(),
          .is_due = entry->age > kKeptFor[static_cast<std::size_t>(entry->trust)]};
}

}  // namespace

KnownRoof CachedRoof(int threads) { return Known(Cache(threads).Load()); }

KnownRoof MeasureRoof(int threads) {
  const Cache cache(threads);
  std::optional<Entry> entry = cache.Load();
  if (const std::optional<roof::Measured> fresh = roof::Measure(threads)) {
    entry = Combine(*fresh, entry);
    cache.Save(*entry);
  }
  return Known(entry);
}

}  // namespace opmeter::agent
