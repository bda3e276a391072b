#pragma once

#include <bit>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

#include "app/recorder/runs.h"
#include "app/telemetry/inputs.h"
#include "app/telemetry/model_facts.h"
#include "app/telemetry/phases.h"
#include "app/telemetry/sampler.h"
#include "base/allocate.h"
#include "base/lock.h"
#include "base/os.h"
#include "base/result.h"
#include "opmeter/session.h"

namespace opmeter::telemetry {

struct Run;

enum class Sampling : std::uint8_t {
  kNever,
  kRefused,  // It would be sampled, but its options are not the hook's to change.
  kByBudget,
  kAlready,  // Something else profiles it.
};

// What a runtime's hook keeps with its session. Each hook's state starts with this.
struct Hook {
  void (*destroy)(Hook* hook);
  // When a sampled run's clock has stopped, and before it ends. It may be null.
  void (*after_sample)(Hook* hook, const Run& run);
  // For a hook behind a language's binding, which makes the run itself. True if the run is sampled.
  bool (*begin_for_binding)(Hook* hook, std::string_view shape, Sampling allowed, opmeter_run* run);
  bool must_end_profiling;  // For that binding to do, after the run.
};

// Where a session is in the recording of one generation.
struct Binding {
  std::uint16_t generation;
  std::uint16_t model;
  std::uint32_t row;
};

// What an opmeter_run holds.
struct Run {
  opmeter_session* session = nullptr;  // Null once it has ended.
  recorder::OpenedRun recorded;
  wire::ShapeClasses shape;
  std::uint64_t number = 0;
  std::int64_t start = 0;
  bool sampled = false;
  Sampler::Choice choice = Sampler::kSkip;
  void* hook_data = nullptr;
  WantedInputs inputs;  // Set as it ends, for the hook that still has them.
};

inline Run& RunIn(opmeter_run* run) {
  static_assert(sizeof(Run) <= sizeof *run);
  return *std::launder(reinterpret_cast<Run*>(run));
}

}  // namespace opmeter::telemetry

struct opmeter_session {
 public:
  using Run = opmeter::telemetry::Run;
  using ModelFacts = opmeter::telemetry::ModelFacts;

  // It reads the model's bytes, and tells of the start.
  static opmeter::Result<opmeter::Allocated<opmeter_session>> Open(
      std::string_view runtime, const opmeter_session_options* given);
  // With the defaults for what an older app does not know.
  static opmeter::Result<opmeter_session_options> Complete(const opmeter_session_options* given);

  explicit opmeter_session(const opmeter_session_options& options);
  opmeter_session(const opmeter_session&) = delete;
  opmeter_session& operator=(const opmeter_session&) = delete;
  ~opmeter_session();

  std::uint32_t id() const { return id_; }
  bool is_created() const { return opmeter::atomic::Acquire(is_created_); }
  // For the hook to add to, until the session is created.
  ModelFacts& facts() { return *facts_; }

  // Starts the load's clock again, after a hook's own work.
  void StartLoading() { start_ = opmeter::os::MonotonicNanos(); }

  // Calls count up to the first that succeeds. `describe` adds to the facts, and `then` follows
  // their telling.
  void Create(bool is_timed, opmeter_status failure, auto describe, auto then) {
    if (is_created()) return;
    const std::int64_t end = opmeter::os::MonotonicNanos();
    const opmeter::Holding holding(creation_);
    if (is_created_) return;
    if (failure == nullptr) describe();
    Announce(is_timed ? end - start_ : 0, failure);
    if (failure != nullptr) return;
    then();
    facts_.reset();
    opmeter::atomic::Release(is_created_, true);
  }
  void Create(bool is_timed, opmeter_status failure) {
    Create(is_timed, failure, [] {}, [] {});
  }
  void ReportDevice(const opmeter_device& device) const;

  // For a hook whose shapes are in the caller's order, and not the model's. The first call counts,
  // so it is made after a run that worked, where the names are still at hand then.
  void NameInputs(std::span<const char* const> names);

  // Before a run, with the names of its inputs in the order of its shape. The first call counts.
  void LookForDecoder(std::span<const char* const> names) {
    if (names.empty() || opmeter::atomic::Load(decoder_) != 0) return;
    opmeter::atomic::Store(
        decoder_, std::bit_cast<std::uint64_t>(opmeter::telemetry::FindDecoderPlaces(names)));
  }

  // The run's clock starts last.
  [[gnu::noinline]] Run& BeginRun(std::string_view shape, opmeter::telemetry::Sampling sampling,
                                  opmeter_run* memory);
  [[gnu::noinline]] void EndRun(Run& run, opmeter_status failure);

  // The session's model in this recording.
  std::uint16_t ModelIn(opmeter::recorder::Recording& recording) { return Bind(recording).model; }

  opmeter::telemetry::Hook* hook = nullptr;  // Owned.

 private:
  void Announce(std::int64_t load_ns, opmeter_status failure);
  opmeter::telemetry::Binding Bind(opmeter::recorder::Recording& recording);
  opmeter::telemetry::Binding BindAnew(opmeter::recorder::Recording& recording);
  void StoreInputNames(opmeter::recorder::Recording& recording, std::span<const char* const> names);
  // Null if it is not listed in the active recording.
  opmeter::wire::Session* Listing() const;
  void ReportRuns();

  std::uint32_t id_;
  std::int64_t start_ = 0;
  int threads_before_ = 0;
  std::uint64_t memory_before_ = 0;
  opmeter::recorder::Recording* loading_in_ = nullptr;
  std::uint64_t loading_ = 0;  // An open event, which tells of a crash in the load.
  opmeter::Allocated<ModelFacts> facts_;
  opmeter::Lock creation_;
  bool is_created_ = false;

  // For each recording that it meets.
  opmeter::TextBuffer json_;
  std::uint64_t key_ = 0;
  std::int64_t created_unix_ns_ = 0;
  std::int64_t load_ns_ = 0;
  bool load_failed_ = false;
  std::optional<std::int32_t> load_kibibytes_;
  std::uint64_t binding_ = 0;

  std::uint64_t content_ = 0;  // The hash of the model's bytes, or 0.
  std::uint32_t inputs_to_keep_ = opmeter::telemetry::InputsToKeep();

  std::uint64_t decoder_ = 0;  // DecoderPlaces, or 0 until the inputs' names are known.
  std::uint64_t runs_begun_ = 0;
  std::uint64_t unreported_runs_ = 0;
  std::uint64_t unreported_ns_ = 0;
  std::int64_t last_report_ = 0;
  std::uint32_t forks_ = 0;
  std::uint32_t forks_at_creation_ = 0;
  opmeter::telemetry::Sampler sampler_;  // Last, since it is large.
};

namespace opmeter::telemetry {

// The id of an ONNX Runtime session that this thread is about to load, so that it is hooked once.
extern constinit thread_local std::uint32_t loading_here;

// It rises in a forked child, whose sessions must not report their parent's runs again.
extern std::uint32_t forks;

}  // namespace opmeter::telemetry
