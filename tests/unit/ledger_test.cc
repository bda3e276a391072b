#include "monitor/metrics/ledger.h"

#include <fmt/format.h>
#include <gtest/gtest.h>

#include <algorithm>

#include "monitor/metrics/facts.h"

namespace opmeter::metrics {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t kPlace = 2;

Totals OneRun(const std::string& model, wire::Word nanos = 5000) {
  Totals totals{};
  ModelTotals& own = totals.models[kPlace];
  own.facts = fmt::format(R"({{"path":"/models/{}","hash":"h"}})", model);
  own.all.runs[wire::BucketOf(nanos) / wire::kBucketsInWide] = 1;
  own.all.time = Nanos(nanos);
  return totals;
}

void AddProcess(Ledger& ledger, const Totals& totals, Nanos now = {}) {
  Marks marks;
  ledger.Add(totals, marks, now);
}

TEST(Ledger, ARunIsInTheBucketThatHoldsItsLength) {
  for (wire::Word nanos = 1; nanos < 1'000'000'000'000; nanos += nanos / 7 + 1) {
    Ledger ledger(0);
    AddProcess(ledger, OneRun("m", nanos));
    const std::vector<double> buckets = ledger.Read()[Metric::kDuration][{"m", "h", ""}].buckets;
    EXPECT_EQ(
        std::ranges::find(buckets, 1) - buckets.begin(),
        std::ranges::upper_bound(Bounds(), static_cast<double>(nanos) / 1e9) - Bounds().begin())
        << nanos;
  }
}

TEST(Ledger, ModelsPastTheLimitShareALabelUntilAnOldOneIsIdle) {
  Ledger ledger(0);
  for (std::size_t i = 0; i < Ledger::kMostModels + 20; ++i)
    AddProcess(ledger, OneRun(fmt::format("m{}", i)), Nanos(i));
  auto runs = ledger.Read()[Metric::kDuration];
  EXPECT_EQ(runs.size(), Ledger::kMostModels + 1);
  EXPECT_DOUBLE_EQ((runs[{"(other)", "", ""}].value), 20 * 5e-6);

  AddProcess(ledger, OneRun("new"), Ledger::kIdle + 1s);
  runs = ledger.Read()[Metric::kDuration];
  EXPECT_EQ(runs.size(), Ledger::kMostModels + 1);
  EXPECT_TRUE(runs.contains({"new", "h", ""}));
  EXPECT_FALSE(runs.contains({"m0", "h", ""}));
}

TEST(Ledger, OldRecordingsCountInFullAndLeaveRoomForALiveModel) {
  Ledger ledger(0);
  for (std::size_t i = 0; i < Ledger::kMostModels + 10; ++i) {
    Marks marks;
    ledger.Add(OneRun(std::to_string(i)), marks, {}, (1000 - i) * 24h);
  }
  EXPECT_DOUBLE_EQ((ledger.Read()[Metric::kDuration][{"(other)", "", ""}].value), 10 * 5e-6);
  AddProcess(ledger, OneRun("live"));
  EXPECT_TRUE(ledger.Read()[Metric::kDuration].contains({"live", "h", ""}));
}

TEST(Ledger, ARevisedEstimateIsNoBurstOfOperatorTime) {
  Totals totals = OneRun("m");
  ModelTotals& own = totals.models[kPlace];
  Ledger ledger(0);
  Marks marks;
  const auto step = [&](wire::Word runs, MeanNanos add) {
    own.all.runs = {runs};
    own.all.time = 1s * runs;
    ++own.all.samples;
    own.all.operators = [=] {
      return std::vector<OperatorTotals>{{"a", "Add", "CPU", add}, {"m", "Mul", "CPU", 1s - add}};
    };
    ledger.Add(totals, marks, {});
    return ledger.Read()[Metric::kOperatorTime][{"m", "h", "Add", "CPU"}].value;
  };
  EXPECT_DOUBLE_EQ(step(100'000, 100ms), 0.1);
  EXPECT_DOUBLE_EQ(step(100'100, 500ms), 1.1);
}

TEST(ModelName, OneThatSaysNothingGetsAFolderThatDoes) {
  const std::string digest(64, 'a');
  EXPECT_EQ(ModelName("/srv/resnet.onnx"), "resnet.onnx");
  EXPECT_EQ(ModelName("/srv/resnet/3/model.onnx"), "resnet/model.onnx");
  EXPECT_EQ(ModelName("/bert/onnx/model_int8.onnx"), "bert/model_int8.onnx");
  EXPECT_EQ(ModelName("/hub/models--a--b/blobs/" + digest), "models--a--b/" + digest);
  EXPECT_EQ(ModelName("/model.onnx"), "model.onnx");
  EXPECT_EQ(ModelName(""), "(unnamed)");
}

TEST(Ledger, LabelsAreBoundedAndNothingIsLostPastTheBound) {
  Totals totals = OneRun("m");
  std::vector<OperatorTotals> operators;
  totals.models[kPlace].all.samples = 1;
  totals.models[kPlace].all.operators = [&] { return operators; };
  for (int i = 0; i < 1000; ++i) {
    const std::string name = fmt::format("{}\xff", i);
    totals.models[kPlace].errors[name] = {1, 1, 1ms};
    operators.push_back({name, name, "CPU", 1s});
  }
  Ledger ledger(3);
  Marks marks;
  ledger.Add(totals, marks, {});
  ledger.Add(totals, marks, {});
  Snapshot all = ledger.Read();
  for (const auto& [metric, series] :
       {std::pair(Metric::kErrors, 11U), std::pair(Metric::kOperatorTime, 201U),
        std::pair(Metric::kNamedOperatorTime, 4U)}) {
    double sum = 0;
    for (const auto& [labels, point] : all[metric]) {
      sum += point.value;
      EXPECT_TRUE(labels[2] == "(other)" || labels[2].ends_with("\uFFFD"));
    }
    EXPECT_EQ(all[metric].size(), series);
    EXPECT_EQ(sum, 1000);
  }
  EXPECT_EQ((all[Metric::kFailedRuns][{"m", "h"}].value), 1000);
}

}  // namespace
}  // namespace opmeter::metrics
