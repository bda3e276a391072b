#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "analysis/summary.h"

namespace opmeter::findings {

// Less of a run than this is not worth a reader's time.
inline constexpr double kWorthwhile = 0.05;

// Some of a summary's operators, by falling time.
struct Selection {
  std::vector<std::size_t> rows;
  Nanos time{};
  double share = 0;
  double calls = 0;
};

// What the rules look at, and what they have found.
class Survey {
 public:
  Survey(const Profile& profile_given, const Summary& summary_given)
      : profile(profile_given), summary(summary_given) {}

  const Profile& profile;
  const Summary& summary;
  std::vector<Finding> found;
  // The machine held the model back, so an operator's speed says little about the operator.
  bool is_disturbed = false;

  // By their time on that clock, which is the summary's unless it is given.
  Selection Select(const std::function<bool(const OperatorSummary&)>& wanted,
                   std::optional<Clock> clock = std::nullopt) const;
  // Whether the operator's time on the summary's clock measures its work, and not only queueing.
  bool IsTimed(const OperatorSummary& op) const;
  // Such as "12% of a run", or "12% of the device's time".
  std::string Describe(double share) const;
  // The three operator types with the most time, such as "Conv, Mul, Add and others".
  std::string TypesOf(const std::vector<std::size_t>& rows) const;
  // Empty if the source does not give it.
  std::string_view setting(std::string_view name) const;

  // The command that races the measured set-up against these flags; none for a profile that opmeter
  // did not measure. The measured flags whose names start with `a_only` apply to side A only.
  std::vector<std::string> Compare(const std::vector<std::string>& change,
                                   std::string_view a_only = "") const;

  // False if `optimize` is known to refuse the model for its format, or for an output that is no
  // tensor and so cannot be checked.
  bool CanOptimize() const;
  // The command that optimises the model in that set-up, or none if it would be refused.
  // `awaits_samples` leaves out the flags that real samples would contradict.
  std::vector<std::string> Optimize(const std::vector<std::string>& flags,
                                    bool awaits_samples = false) const;

  // The selection's time is at stake.
  void Add(Finding finding, const Selection& selection);
  // `share` of the mean latency is at stake.
  void Add(Finding finding, double share);
};

// Such as "12%".
std::string Percent(double share);

void LookAtMachine(Survey& survey);
void LookAtRuns(Survey& survey);
void LookAtTail(Survey& survey);
void LookAtSetUp(Survey& survey);
void LookAtBackends(Survey& survey);
void LookAtOperators(Survey& survey);
void LookAtRewrites(Survey& survey);
void LookAtDecoder(Survey& survey);
void LookAtMemory(Survey& survey);

}  // namespace opmeter::findings
