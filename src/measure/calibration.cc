#include "measure/calibration.h"

#include <algorithm>

#include "core/profile/statistics.h"
#include "measure/sampling.h"
#include "measure/target/sending.h"

namespace opmeter {
namespace {

using namespace std::chrono_literals;

struct IdleTimes {
  MeanNanos run;
  MeanNanos profiled_operator;
  MeanNanos profiled_first;
};

Result<IdleTimes> TimeIdleModel(const Setup& setup, LoadedWorker& side, int operators) {
  auto& [worker, loaded] = side;
  IdleModel idle = setup.driver->idle_model(setup.options(), operators);
  agent::Load load{.config = std::move(idle.config), .can_profile = true};
  load.config.runtime = setup.config().runtime;
  load.config.options.Set(kRuntimeLib, setup.location.library);
  OPMETER_ASSIGN(const SentModel sent, SendModel(*setup.worker.target, idle.bytes));
  load.stored = sent.stored;
  OPMETER_ASSIGN(loaded, worker.Ask(load));
  OPMETER_CHECK(loaded.inputs.size() == 1);
  const Tensor one{loaded.inputs[0].name, ElementType::kFloat32, {1}, std::string(4, '\0')};
  const std::vector<Tensor> inputs = {one};
  OPMETER_ASSIGN(const Sample sample, TakeSample(*setup.driver, side, {&inputs, 1},
                                                 {100ms, 8, 24, 30ms}, [](double) {}));

  std::vector<Nanos> sums(sample.profile.runs.size());
  std::vector<Nanos> firsts;
  for (const Span& span : sample.profile.spans) {
    if (span.run == kNo<RunId>) continue;
    sums[static_cast<std::size_t>(span.run)] += span.duration;
    if (span.op == OpId{0}) firsts.push_back(span.duration);
  }
  OPMETER_CHECK(!firsts.empty());
  return IdleTimes{MeanOfMiddleHalf(sample.afterwards), MeanOfMiddleHalf(sums) / operators,
                   MeanOfMiddleHalf(firsts)};
}

}  // namespace

Result<Calibration> Calibrate(const Setup& setup, LoadedWorker& side) {
  constexpr int kFew = 2;
  constexpr int kMany = 202;
  if (setup.driver->idle_model == nullptr)
    return Calibration{.idle_op_as_profiled = side.loaded.backend.idle_call};
  OPMETER_ASSIGN(const IdleTimes few, TimeIdleModel(setup, side, kFew));
  OPMETER_ASSIGN(const IdleTimes many, TimeIdleModel(setup, side, kMany));
  const auto whole = [](MeanNanos time) {
    return std::max(std::chrono::round<Nanos>(time), Nanos(0));
  };
  const MeanNanos each = (many.run - few.run) / (kMany - kFew);
  return Calibration{whole(few.run - kFew * each), whole(each), whole(many.profiled_operator),
                     whole(few.profiled_first - many.profiled_operator)};
}

}  // namespace opmeter
