// What the agent reads in /proc and /sys, laid out as Linux documents those files.

#include "measure/machine.h"

#include <fmt/format.h>
#include <gmock/gmock.h>

#include <fstream>

#include "agent/os/kernel_files.h"
#include "core/io/temp_dir.h"

namespace opmeter {
namespace {

using namespace std::chrono_literals;

class Root {
 public:
  const std::filesystem::path& path() const { return folder_.path(); }
  void Write(const std::string& name, const std::string& text) const {
    std::filesystem::create_directories((path() / name).parent_path());
    std::ofstream(path() / name) << text;
  }
  void WriteOfCore(int core, std::string_view name, const std::string& text) const {
    Write(fmt::format("sys/devices/system/cpu/cpu{}/{}", core, name), text + "\n");
  }
  ProcessorState State() const { return os::ReadProcessorStateIn(path(), {0, 1}); }

 private:
  TempDir folder_ = *TempDir::Create();
};

TEST(Conditions, ReadsTheTightestQuotaOfEitherVersion) {
  for (const bool is_second : {false, true}) {
    const Root root;
    const std::string pod = is_second ? "sys/fs/cgroup/pod/" : "sys/fs/cgroup/cpu/pod/";
    const auto count = [&](int step) {
      root.Write(pod + "cpu.stat",
                 fmt::format("nr_periods 9\nthrottled_{} {}\n", is_second ? "usec" : "time",
                             step * (is_second ? 1 : 1000)));
      root.Write("proc/7/task/7/schedstat", fmt::format("5 {} 1\n", step * 10));
      root.Write("proc/7/task/8/schedstat", fmt::format("5 {} 1\n", step * 20));
    };
    root.Write("proc/self/cgroup",
               is_second ? "0::/pod/app\n" : "3:cpuset:/\n2:cpu,cpuacct:/pod/app\n0::/\n");
    if (is_second) {
      root.Write(pod + "cpu.max", "50000 100000\n");
      root.Write(pod + "app/cpu.max", "max 100000\n");
    } else {
      root.Write(pod + "cpu.cfs_quota_us", "50000\n");
      root.Write(pod + "cpu.cfs_period_us", "100000\n");
      root.Write(pod + "app/cpu.cfs_quota_us", "-1\n");
    }
    count(4);
    const Conditions before = os::ReadConditionsIn(root.path(), 7);
    count(5);
    const Conditions seen = os::ReadConditionsIn(root.path(), 7).Since(before, 1);
    EXPECT_EQ(seen.core_quota, 0.5);
    EXPECT_EQ(seen.throttled, 1us);
    EXPECT_EQ(seen.queued, 30ns);
  }
}

TEST(Board, NamesEachKindOfCoreWithTheFastestFirst) {
  const Root root;
  std::string cpuinfo;
  for (int core = 0; core < 4; ++core) {
    cpuinfo += fmt::format("processor\t: {}\nCPU implementer\t: 0x41\nCPU part\t: {}\n\n", core,
                           core < 3 ? "0xd05" : "0xd0b");
    root.WriteOfCore(core, "cpufreq/cpuinfo_max_freq", core < 3 ? "1800000" : "2400000");
  }
  root.Write("proc/cpuinfo", cpuinfo);
  root.Write("proc/device-tree/model", std::string("Some Board\0", 11));
  EXPECT_EQ(os::DescribeBoard(root.path(), {0, 1, 2, 3}, "aarch64"),
            "Some Board, 1 Cortex-A76 at 2.4 GHz + 3 Cortex-A55 at 1.8 GHz, 4 cores, aarch64");
  EXPECT_EQ(os::DescribeBoard(root.path(), {0, 1}, "aarch64"),
            "Some Board, Cortex-A55, 2 cores, aarch64");
  EXPECT_THAT(os::FastestCores(root.path(), {0, 1, 2, 3}), testing::ElementsAre(3));
}

TEST(Board, IntelsCoresAreOfOneKindUnlessItIsHybrid) {
  const Root root;
  root.Write("proc/cpuinfo", "processor\t: 0\nmodel name\t: Intel Core\n");
  root.WriteOfCore(0, "cpufreq/cpuinfo_max_freq", "5000000");
  root.WriteOfCore(1, "cpufreq/cpuinfo_max_freq", "4800000");
  EXPECT_EQ(os::DescribeBoard(root.path(), {0, 1, 2}, "x86_64"), "Intel Core, 3 cores, x86_64");
  root.Write("sys/devices/cpu_core/cpus", "0-1\n");
  root.Write("sys/devices/cpu_atom/cpus", "2\n");
  EXPECT_EQ(os::DescribeBoard(root.path(), {0, 1, 2}, "x86_64"),
            "Intel Core, 2 performance at 5.0 GHz + 1 efficiency, 3 cores, x86_64");
}

TEST(ProcessorState, IsUnknownWhereNothingIsExposed) {
  const ProcessorState state = Root().State();
  EXPECT_EQ(state.governor, "");
  EXPECT_FALSE(state.celsius || state.slowed_by || WarnIfSlowed(state));
}

TEST(ProcessorState, HasTheGovernorAndTheProcessorsHottestSensor) {
  const Root root;
  for (const int core : {0, 1}) root.WriteOfCore(core, "cpufreq/scaling_governor", "ondemand");
  for (const auto& [zone, type, heat] :
       {std::tuple(0, "CPU-therm", 61500), {1, "PMIC-Die", 100000}, {2, "soc-thermal", 58000}}) {
    root.Write(fmt::format("sys/class/thermal/thermal_zone{}/type", zone), type);
    root.Write(fmt::format("sys/class/thermal/thermal_zone{}/temp", zone), std::to_string(heat));
  }
  EXPECT_EQ(root.State().governor, "ondemand");
  EXPECT_EQ(root.State().celsius, 61.5);
}

TEST(ProcessorState, OnlyThrottlingSinceTheStartCounts) {
  const std::string pi = "sys/devices/platform/soc/soc:firmware/get_throttled";
  const std::string intel = "sys/devices/system/cpu/cpu1/thermal_throttle/core_throttle_count";
  const std::string cooling = "sys/class/thermal/cooling_device0/";
  for (const auto& [file, before, after, cause] : {std::tuple(pi, "50000", "50000", ""),
                                                   {pi, "0", "50000", "low voltage"},
                                                   {pi, "0", "80008", "heat"},
                                                   {intel, "7", "7", ""},
                                                   {intel, "7", "8", "heat"},
                                                   {cooling + "cur_state", "2", "0", "heat"}}) {
    const Root root;
    if (file.starts_with(cooling)) root.Write(cooling + "type", "cpufreq-cpu0\n");
    root.Write(file, before);
    const ProcessorState start = root.State();
    root.Write(file, after);
    const ProcessorState seen = root.State().Since(start);
    EXPECT_EQ(seen.slowed_by, cause) << file << " " << after;
    EXPECT_EQ(WarnIfSlowed(seen).has_value(), *cause != '\0');
  }
}

}  // namespace
}  // namespace opmeter
