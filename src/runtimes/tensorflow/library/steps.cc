// The C API that sums up TensorFlow's step stats, in libopmeter_analysis.
#include "formats/tensorflow/run_metadata.h"
#include "libopmeter_analysis/guard.h"
#include "opmeter/analysis.h"
#include "runtimes/tensorflow/desk/style.h"

using namespace opmeter;

struct opmeter_steps : StepTotals {};

opmeter_status opmeter_steps_open(opmeter_steps** steps) {
  OPMETER_RETURN_IF(steps == nullptr, OPMETER_BAD_INPUT, "the result is null");
  *steps = new (std::nothrow) opmeter_steps;
  OPMETER_RETURN_IF(*steps == nullptr, OPMETER_TOO_LARGE, "out of memory");
  return nullptr;
}

opmeter_status opmeter_steps_add(opmeter_steps* steps, const void* bytes, std::size_t size) {
  return Guarded([&]() -> Status {
    if (steps == nullptr || (bytes == nullptr && size > 0))
      return BadInput("the steps or the bytes are null");
    OPMETER_ASSIGN(const std::vector<StepStat> rows,
                   tensorflow::ReadStepStats({static_cast<const char*>(bytes), size}));
    if (!rows.empty()) steps->Add(rows, 1);
    return {};
  });
}

opmeter_status opmeter_steps_summary(const opmeter_steps* steps, char** text) {
  return GiveText(text, [&]() -> Result<std::string> {
    if (steps == nullptr) return BadInput("the steps are null");
    return RenderTensorFlowSummary(steps->Summarise());
  });
}

void opmeter_steps_close(opmeter_steps* steps) { delete steps; }
