#include "runner/roof/measure.h"

#include <hwy/aligned_allocator.h>

#include <algorithm>
#include <barrier>
#include <ctime>
#include <functional>
#include <latch>
#include <system_error>
#include <thread>

#include "runner/machine.h"
#include "runner/roof/kernels.h"

namespace opmeter::roof {
namespace {

using namespace std::chrono_literals;
using Seconds = std::chrono::duration<double>;

// Short enough to fit between disturbances, and many, since nothing makes one too fast.
constexpr Nanos kTrial = 2ms;
constexpr Nanos kAllTrials = 700ms;
constexpr int kFewestRounds = 2;

constexpr std::uint64_t kKiB = 1024;
constexpr std::uint64_t kMiB = 1024 * kKiB;

Nanos ThreadTime() {
  timespec time{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return std::chrono::seconds(time.tv_sec) + Nanos(time.tv_nsec);
}

// One figure of the roof.
struct Contest {
  std::optional<Arithmetic> arithmetic;
  std::uint64_t bytes = 0;  // Of all threads together.
  std::function<double(float* data)> kernel;
  double best = 0;
  bool was_calm = false;
};

std::vector<Contest> Contests(int threads, std::uint64_t most_bytes) {
  std::vector<Contest> contests = {
      {Arithmetic::kFloat32, 0, [](float*) { return MultiplyFloat32(); }},
      {Arithmetic::kFloat64, 0, [](float*) { return MultiplyFloat64(); }},
      {Arithmetic::kInt8, 0, [](float*) { return MultiplyInt8(); }}};
  const std::uint64_t block = kBlock * sizeof(float) * threads;
  for (const std::uint64_t bytes :
       {16 * kKiB, 128 * kKiB, 512 * kKiB, 2 * kMiB, 8 * kMiB, 32 * kMiB, 128 * kMiB}) {
    if (bytes < block || bytes > most_bytes) continue;
    const std::size_t count = bytes / block * kBlock;
    // Reading the clock must cost next to nothing beside a call.
    const std::size_t passes = std::max<std::size_t>(256 * kKiB / count, 1);
    for (const auto kernel : {Read, Copy}) {
      contests.push_back({std::nullopt, bytes, [=](float* data) {
                            double moved = 0;
                            for (std::size_t i = 0; i < passes; ++i) moved += kernel(data, count);
                            return moved;
                          }});
    }
  }
  return contests;
}

// Threads that go through the contests in step, round after round.
class Team {
 public:
  Team(int threads, std::vector<Contest>& contests)
      : contests_(contests), laps_(threads), ready_(threads), finished_(threads, Judge{this}) {}

  void Work(int member, float* data, std::size_t count) {
    // Untouched pages would all be one page of zeros.
    std::fill_n(data, count, 1.0F);
    while (!is_over_) {
      const Contest& contest = contests_[trials_ % contests_.size()];
      contest.kernel(data);  // Fills the cache, and wakes the vector units.
      ready_.arrive_and_wait();
      const Nanos used = ThreadTime();
      Lap lap{.start = Now()};
      do {
        lap.amount += contest.kernel(data);
        lap.end = Now();
      } while (lap.end - lap.start < kTrial);
      lap.on_core = ThreadTime() - used;
      laps_[member] = lap;
      finished_.arrive_and_wait();
    }
  }

 private:
  struct Lap {
    Nanos start{};
    Nanos end{};
    Nanos on_core{};
    double amount = 0;
  };

  struct Judge {
    Team* team;
    void operator()() const noexcept { team->Score(); }
  };

  void Score() {
    constexpr double kUndisturbed = 0.8;
    const Seconds time = std::ranges::max(laps_, {}, &Lap::end).end -
                         std::ranges::min(laps_, {}, &Lap::start).start;
    double amount = 0;
    Seconds on_core{};
    for (const Lap& lap : laps_) {
      amount += lap.amount;
      on_core += lap.on_core;
    }
    Contest& contest = contests_[trials_ % contests_.size()];
    contest.best = std::max(contest.best, amount / time.count());
    contest.was_calm |= on_core / laps_.size() > kUndisturbed * time;
    ++trials_;
    is_over_ = trials_ >= kFewestRounds * contests_.size() && Now() > deadline_;
  }

  std::vector<Contest>& contests_;
  std::vector<Lap> laps_;
  std::barrier<> ready_;
  std::barrier<Judge> finished_;
  Nanos deadline_ = Now() + kAllTrials;
  std::size_t trials_ = 0;
  bool is_over_ = false;
};

bool Hold(std::vector<Contest>& contests, int threads) {
  const std::size_t share = contests.back().bytes / sizeof(float) / threads / kBlock * kBlock;
  const auto memory = hwy::AllocateAligned<float>(share * threads);
  if (!memory) return false;
  Team team(threads, contests);
  std::latch all_started(1);
  bool is_whole = true;
  std::vector<std::jthread> members;
  try {
    for (int member = 0; member < threads; ++member) {
      members.emplace_back([&, member] {
        all_started.wait();
        if (is_whole) team.Work(member, memory.get() + member * share, share);
      });
    }
  } catch (const std::system_error&) {
    is_whole = false;
  }
  all_started.count_down();
  return is_whole;
}

}  // namespace

std::optional<Measured> Measure(int threads) {
  std::vector<Contest> contests = Contests(threads, AvailableMemory() / 2);
  if (contests.back().arithmetic || !Hold(contests, threads)) return std::nullopt;
  Measured measured{{threads, Instructions()}, true};
  for (const Contest& contest : contests) {
    if (contest.best == 0) continue;
    measured.was_calm &= contest.was_calm;
    double& rate = contest.arithmetic ? measured.roof.flops_per_second[*contest.arithmetic]
                                      : measured.roof.bytes_per_second[contest.bytes];
    rate = std::max(rate, contest.best);
  }
  // What could be done with more bytes can be done with fewer.
  double fastest = 0;
  for (auto& [bytes, rate] : std::views::reverse(measured.roof.bytes_per_second))
    rate = fastest = std::max(fastest, rate);
  return measured;
}

}  // namespace opmeter::roof
