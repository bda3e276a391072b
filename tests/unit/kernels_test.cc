#include <gmock/gmock.h>

#include <boost/algorithm/string/replace.hpp>

#include "profiles.h"

namespace opmeter::test {
namespace {

std::string KernelEvent(std::string_view name, std::string_view parent, int start, int duration) {
  return fmt::format(
      R"({{"cat" : "Kernel","pid" :-1,"tid" :-1,"dur" :{},"ts" :{},"ph" : "X","name" :"{}",)"
      R"("args" : {{"stream" : "7","op_name" : "Conv","parent_name" : "{}_kernel_time"}}}})",
      duration, start, name, parent);
}

// "name=host/device" in microseconds.
std::vector<std::string> HostAndDevice(const std::string& file, std::uint64_t warmup) {
  const Summary summary = *Summarise(*Parse(file), {warmup});
  std::vector<std::string> rows;
  for (const OperatorSummary& op : summary.operators) {
    rows.push_back(
        fmt::format("{}={}/{}", op.name, op.self.count() / 1000, op.device->count() / 1000));
  }
  return rows;
}

TEST(OrtKernels, DeviceTimeGoesToTheNodeThatLaunchedIt) {
  std::vector<std::string> events;
  for (const int at : {0, 1000}) {
    // The convolution's kernels run while the host is already in later nodes.
    events.insert(events.end(),
                  {NodeEvent("conv", "Conv", at + 11, 4),
                   KernelEvent("gemm<1, 2>", "conv", at + 22, at == 0 ? 500 : 100),
                   KernelEvent("bias", "conv", at + 600, 20), NodeEvent("if", "If", at + 10, 9),
                   NodeEvent("shape", "Shape", at + 20, 3), KernelEvent("stray", "", at + 700, 50),
                   RunEvent(at, 900)});
  }
  const std::string file = FileOf(events);
  EXPECT_THAT(HostAndDevice(file, 1),
              testing::ElementsAre("conv=4/120", "stray=0/50", "if=5/0", "shape=3/0"));
  EXPECT_EQ(HostAndDevice(file, 0)[0], "conv=4/320");
  EXPECT_EQ(HostAndDevice(boost::replace_all_copy(file, "\" :", "\":"), 0), HostAndDevice(file, 0));
  // Cut before the second run's mark, only the first run's kernels count.
  EXPECT_EQ(HostAndDevice(file.substr(0, file.size() - 20), 0)[0], "conv=4/520");
}

}  // namespace
}  // namespace opmeter::test
