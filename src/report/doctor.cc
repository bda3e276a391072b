#include "report/doctor.h"

#include <fmt/format.h>

#include "report/headline.h"
#include "report/text.h"

namespace opmeter {

std::string RenderText(const Diagnosis& diagnosis, const Style& style) {
  std::string text = fmt::format("{}\n  {}\n", style.Bold("machine"), Printable(diagnosis.machine));
  // Paths are never shortened, so that they can be copied.
  const auto add = [&](std::string_view label, const std::string& value) {
    if (!value.empty()) text += fmt::format("  {:<9} {}\n", label, Printable(value));
  };
  add("reached", diagnosis.target);
  add("state", fmt::format("{}", fmt::join(DescribeProcessor(diagnosis.processor), ", ")));
  for (const RuntimeDiagnosis& runtime : diagnosis.runtimes) {
    text += style.Bold(runtime.name) + "\n";
    add("problem", runtime.problem);
    add("version", runtime.version);
    add("library", runtime.library);
    add("found in", runtime.found_in);
    add("backends", fmt::format("{}", fmt::join(runtime.backends, ", ")));
    for (const auto& [name, device] : runtime.devices)
      add("device", fmt::format("{}: {}", name, device));
    for (const auto& [name, why] : runtime.unusable)
      add("unusable", fmt::format("{}: {}", name, why));
    for (const auto& [name, library] : runtime.plugins)
      add("plugin", fmt::format("{}: {}", name, library));
  }
  text += style.Bold("agents for --on") + "\n";
  for (const auto& [system, file] : diagnosis.agents)
    text += fmt::format("  {:<15} {}\n", Printable(system), Printable(file));
  return text;
}

}  // namespace opmeter
