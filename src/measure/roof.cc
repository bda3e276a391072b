#include "measure/roof.h"

#include <algorithm>

#include "analysis/roofline/doubts.h"
#include "analysis/roofline/roofline.h"

namespace opmeter {
namespace {

using namespace std::chrono_literals;

// Short operators' times are too rough to tell, and so is the guess at what the caches hold.
bool IsBeaten(const Profile& profile) {
  const Result<Summary> summary = Summarise(profile, {});
  return summary.ok() && std::ranges::any_of(summary->operators, [](const OperatorSummary& op) {
           if (!op.cost || !op.cost->standing || op.self < op.calls * 50us) return false;
           const Standing& standing = *op.cost->standing;
           return standing.bound == Bound::kCompute && IsAboveRoof(standing);
         });
}

}  // namespace

void AddRoof(Target& target, Profile& profile, const ProgressReport& progress) {
  const auto is_counted = [](const Operands& one) { return one.work.has_value(); };
  const auto needs_it = [&](const Operator& op) {
    return RunsOnProcessor(op) && std::ranges::any_of(op.operands, is_counted);
  };
  if (!profile.measurement || std::ranges::none_of(profile.operators, needs_it)) return;
  // A backend that does not say is taken to use every core.
  const int cores = std::max(target.machine().cores, 1);
  const int threads = profile.source.threads > 0 ? std::min(profile.source.threads, cores) : cores;
  std::optional<Roof>& roof = profile.measurement->roof;
  const auto ask = [&](bool measures) {
    const Result<agent::KnownRoof> reply = target.Ask(agent::GiveRoof{threads, measures});
    if (reply.ok()) roof = reply->roof;
    return reply.ok() ? *reply : agent::KnownRoof();
  };
  agent::KnownRoof known = ask(false);
  if (known.is_due || (!known.is_recent && IsBeaten(profile))) {
    progress("measuring peak rates", 0);
    known = ask(true);
  }
  if (known.was_disturbed) {
    profile.warnings.push_back(
        {std::string(kUnsureRoof),
         "the machine was busy while its peak rates were measured, so the rates that operators are "
         "held against may be too low; a later run measures them again"});
  }
}

}  // namespace opmeter
