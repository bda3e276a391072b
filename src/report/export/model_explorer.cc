#include <fmt/format.h>

#include <utility>

#include "report/export/text.h"
#include "report/export/writers.h"

namespace opmeter::exports {

// The form with no graph's id, which Model Explorer lays over the graph that it is showing. It
// looks a key up among the output tensors' names, and then among the nodes' ids.
void WriteModelExplorer(std::span<const Excerpt> excerpts, Outlet& out) {
  const Excerpt& excerpt = excerpts.front();
  NodeTimes times = NodeTimesOf(excerpt);
  // With this key, it would take the file for one that has a graph of that id.
  if (const auto node = times.by_name.extract("results")) {
    times.unplaced += node.mapped();
    out.Warn(
        "Model Explorer cannot load a value for the node named results, so that node is left out");
  }
  out.Add(fmt::format("{{\"name\":\"{} µs a run\",\n\"results\":{{",
                      excerpt.summary.device ? "self and device" : "self"));
  std::string_view separator = "\n";
  for (const auto& [name, time] : times.by_name) {
    out.Add(fmt::format(R"({}{}:{{"value":{}}})", std::exchange(separator, ",\n"), JsonString(name),
                        Microseconds(time)));
  }
  out.Add(R"(},
"gradient":[{"stop":0,"bgColor":"#fff5eb"},{"stop":1,"bgColor":"#d94801"}]}
)");
  if (times.unplaced > Nanos(0)) {
    out.Warn(
        fmt::format("{} µs a run, {:.1f}% of operator time, cannot be assigned to a single node of "
                    "the model, and was left out",
                    Microseconds(times.unplaced), 100 * MeanNanos(times.unplaced) / times.all));
  }
  if (times.maybe_unnamed > 0) {
    out.Warn(
        fmt::format("{} nodes are identified by their first output; Model Explorer will show no "
                    "value for nodes that have no name in the model",
                    times.maybe_unnamed));
  }
}

}  // namespace opmeter::exports
