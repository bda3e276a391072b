#include "agent/roof/measure.h"

#include <algorithm>
#include <array>
#include <barrier>
#include <functional>
#include <latch>
#include <memory>
#include <new>
#include <ranges>
#include <system_error>
#include <thread>

#include "agent/os/os.h"
#include "agent/roof/kernels.h"
#include "base/os_control_group.h"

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

// The widest vector's worth of memory, aligned for it.
constexpr std::size_t kLine = 16;
struct alignas(kLine * sizeof(float)) Line {
  std::array<float, kLine> floats;
};

// One figure of the roof.
struct Contest {
  std::optional<Arithmetic> arithmetic;
  std::uint64_t bytes = 0;  // Of all threads together.
  std::function<double(float* data)> kernel;
  double best = 0;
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
      : contests_(contests),
        laps_(threads),
        ready_(threads, Step{this, &Team::Start}),
        finished_(threads, Step{this, &Team::Score}) {}

  // Whether the system gave the threads and the memory.
  bool Compete() {
    const std::size_t share =
        contests_.back().bytes / sizeof(float) / laps_.size() / kBlock * kBlock;
    // NOLINTNEXTLINE(modernize-avoid-c-arrays): a vector would fill the memory from one thread.
    const std::unique_ptr<Line[]> memory(new (std::nothrow) Line[share * laps_.size() / kLine]);
    if (!memory) return false;
    std::latch all_started(1);
    bool is_whole = true;
    std::vector<std::jthread> members;
    try {
      for (std::size_t member = 0; member < laps_.size(); ++member) {
        members.emplace_back([&, member] {
          all_started.wait();
          if (is_whole) Work(laps_[member], memory[0].floats.data() + member * share, share);
        });
      }
    } catch (const std::system_error&) {
      is_whole = false;
    }
    all_started.count_down();
    return is_whole;
  }

  // The fraction of the time that the threads were due to run which they spent on a core.
  double share_on_core() const { return on_core_ / due_; }

 private:
  struct Lap {
    Nanos end{};
    Nanos on_core{};
    double amount = 0;
  };

  // The barrier's completion step, which the last thread to arrive runs.
  struct Step {
    Team* team;
    void (Team::*action)();
    void operator()() const noexcept { (team->*action)(); }
  };

  void Work(Lap& result, float* data, std::size_t count) {
    // Untouched pages would all be one page of zeros.
    std::fill_n(data, count, 1.0F);
    while (!is_over_) {
      const Contest& contest = contests_[trials_ % contests_.size()];
      contest.kernel(data);  // Fills the cache, and wakes the vector units.
      ready_.arrive_and_wait();
      while (Now() < start_) {
      }
      const Nanos used = os::ThreadCpuTime();
      Lap lap;
      while (lap.end < start_ + kTrial) {
        lap.amount += contest.kernel(data);
        lap.end = Now();
      }
      lap.on_core = os::ThreadCpuTime() - used;
      result = lap;
      finished_.arrive_and_wait();
    }
  }

  // Threads wake one by one, so they start by the clock.
  void Start() {
    constexpr Nanos kToWake = 300us;
    start_ = Now() + kToWake;
    if (trials_ == 0) deadline_ = start_ + kAllTrials;
  }

  void Score() {
    double amount = 0;
    for (const Lap& lap : laps_) {
      amount += lap.amount;
      on_core_ += lap.on_core;
      due_ += lap.end - start_;
    }
    const Seconds time = std::ranges::max(laps_, {}, &Lap::end).end - start_;
    Contest& contest = contests_[trials_ % contests_.size()];
    contest.best = std::max(contest.best, amount / time.count());
    ++trials_;
    is_over_ = trials_ >= kFewestRounds * contests_.size() && Now() > deadline_;
  }

  std::vector<Contest>& contests_;
  std::vector<Lap> laps_;
  std::barrier<Step> ready_;
  std::barrier<Step> finished_;
  Nanos start_{};
  Nanos deadline_{};
  Seconds on_core_{};
  Seconds due_{};
  std::size_t trials_ = 0;
  bool is_over_ = false;
};

}  // namespace

std::optional<Measured> Measure(int threads) {
  constexpr double kLeastOnCore = 0.9;
  // Programs on other cores share the memory, the power, and with hyperthreads the units too.
  constexpr double kMostForOthers = 0.25;
  std::vector<Contest> contests = Contests(threads, os::AvailableMemory() / 2);
  Team team(threads, contests);
  const os::CoreTimes before = os::ReadCoreTimes();
  const Nanos own_before = ProcessCpuTime();
  if (contests.back().arithmetic || !team.Compete()) return std::nullopt;
  const os::CoreTimes after = os::ReadCoreTimes();
  const Nanos others = after.busy - before.busy - (ProcessCpuTime() - own_before);
  Measured measured{
      {threads, Instructions()},
      team.share_on_core() >= kLeastOnCore && others <= kMostForOthers * (after.all - before.all)};
  for (const Contest& contest : contests) {
    if (contest.best == 0) continue;
    double& rate = contest.arithmetic ? measured.roof.flops_per_second[*contest.arithmetic]
                                      : measured.roof.bytes_per_second[contest.bytes];
    rate = std::max(rate, contest.best);
  }
  // A smaller working set can reach any bandwidth that a larger working set reached.
  double fastest = 0;
  for (auto& [bytes, rate] : std::views::reverse(measured.roof.bytes_per_second))
    rate = fastest = std::max(fastest, rate);
  return measured;
}

}  // namespace opmeter::roof
