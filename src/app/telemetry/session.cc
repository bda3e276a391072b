#include "app/telemetry/session.h"

#include <bit>
#include <cinttypes>
#include <cstring>

#include "app/recorder/events.h"
#include "app/recorder/lifetime.h"
#include "app/recorder/names.h"
#include "app/telemetry/errors.h"
#include "app/telemetry/lines.h"
#include "app/telemetry/providers.h"
#include "app/telemetry/recorded.h"
#include "base/hash.h"
#include "base/os_files.h"
#include "base/os_path.h"
#include "opmeter/recorder.h"

using namespace opmeter;
using namespace opmeter::telemetry;
using recorder::Recording;

namespace {

std::uint32_t last_id = 0;

// Gives the hash of its bytes, or 0.
std::uint64_t ReadModel(const opmeter_session_options& options, ModelFacts& facts) {
  const bool in_memory = options.model_bytes != nullptr;
  const char* const path = OrEmpty(options.model_path).data();
  const os::FileBytes file(in_memory ? "" : path);
  const std::string_view bytes =
      in_memory
          ? std::string_view(static_cast<const char*>(options.model_bytes), options.model_size)
          : file.view();
  facts.info.path = facts.Keep(
      os::WithSlashes(file.view().empty() ? TextBuffer(path) : os::RealPath(path)).view());
  if (bytes.empty()) return 0;
  const std::uint64_t hash = Hash(bytes);
  facts.info.loaded_from = in_memory ? "memory" : "file";
  facts.info.hash = facts.Keep(TextBuffer().Print("xxh64:%016" PRIx64, hash).view());
  ReadModelFacts(bytes, facts);
  return hash;
}

// Sessions that agree in all of this share a model in the recording.
std::uint64_t KeyOf(const opmeter_model_info& model, std::uint32_t session_id) {
  // With no path and no hash, nothing says that two are one model.
  std::uint64_t key = *model.path == '\0' && *model.hash == '\0' ? session_id : 0;
  for (const char* text :
       {model.runtime, model.runtime_version, model.path, model.hash, model.limitation})
    key = Hash(text, key);
  for (const char* provider : std::span(model.providers, model.provider_count))
    key = Hash(provider, key);
  for (const opmeter_pair& setting : std::span(model.settings, model.setting_count))
    key = Hash(setting.value, Hash(setting.key, key));
  return key | 1;
}

}  // namespace

constinit thread_local std::uint32_t opmeter::telemetry::loading_here = 0;

std::uint32_t opmeter::telemetry::forks = 0;

Result<opmeter_session_options> opmeter_session::Complete(const opmeter_session_options* given) {
  opmeter_session_options options = opmeter_session_defaults(nullptr);
  if (given == nullptr) return options;
  if (given->size < offsetof(opmeter_session_options, threads))
    return BadInput("the options are not from opmeter_session_defaults");
  std::memcpy(&options, given, std::min(given->size, sizeof options));
  if (!(options.budget >= 0 && options.budget <= 1))
    return BadInput("the budget must be a fraction from 0 to 1, such as 0.01");
  return options;
}

Result<Allocated<opmeter_session>> opmeter_session::Open(std::string_view runtime,
                                                         const opmeter_session_options* given) {
  OPMETER_ASSIGN(const opmeter_session_options options, Complete(given));
  Allocated<opmeter_session> session = Allocate<opmeter_session>(options);
  if (session == nullptr || session->facts_ == nullptr) return TooLarge("out of memory");
  ModelFacts& facts = *session->facts_;
  facts.info.runtime = facts.Keep(runtime);
  session->content_ = ReadModel(options, facts);
  if (options.threads > 0)
    facts.AddSetting("threads", TextBuffer().Print("%d", options.threads).view());
  NameDefaultLanguage();
  recorder::StartIfTheEnvironmentAsks();
  Emit(&opmeter_provider::session_starting, session->id_);
  if (Recording* const recording = session->loading_in_ = recorder::Current()) {
    const std::string_view path = facts.info.path;
    const TextBuffer tag = std::move(TextBuffer("load ").Append(
        path.empty() ? "a model" : After(path, os::FolderOf(path).size())));
    const std::uint32_t row = recorder::RowOf(
        *recording,
        {wire::Kind::kEvent, tag.view(), wire::kNoModel, OPMETER_EVENT_RUNTIME_INSTRUMENTATION});
    session->loading_ = recorder::Begin(*recording, {row, wire::kShared, session->id_});
    session->memory_before_ = recorder::NoteMemory(*recording).now;
  }
  session->threads_before_ = os::CountThreads();
  session->last_report_ = session->start_ = os::MonotonicNanos();
  return session;
}

opmeter_session::opmeter_session(const opmeter_session_options& options)
    : id_(atomic::Add(last_id, 1) + 1),
      facts_(Allocate<ModelFacts>()),
      forks_(forks),
      sampler_(options.budget) {}

opmeter_session::~opmeter_session() {
  if (loading_here == id_) loading_here = 0;
  if (hook != nullptr) hook->destroy(hook);
  if (loading_ != 0) recorder::Cancel(*loading_in_, loading_);
  ReportRuns();
  Emit(&opmeter_provider::session_closed, id_);
  if (wire::Session* const row = Listing()) atomic::Store(row->closed, 1);
}

void opmeter_session::Announce(std::int64_t load_ns, opmeter_status failure) {
  constexpr std::size_t kLongestText = 512;
  if (loading_here == id_) loading_here = 0;
  if (loading_ != 0 && load_ns > 0) recorder::End(*loading_in_, loading_);
  if (loading_ != 0) recorder::Cancel(*loading_in_, std::exchange(loading_, 0));
  load_ns_ = load_ns;
  load_failed_ = failure != nullptr;
  created_unix_ns_ = os::UnixNanos();
  forks_at_creation_ = forks;
  key_ = KeyOf(facts_->info, id_);
  // Another thread may start one meanwhile, so this is no part of the key.
  if (load_ns > 0 && threads_before_ > 0 && failure == nullptr)
    facts_->AddSetting(
        "threads_started",
        TextBuffer().Print("%d", std::max(os::CountThreads() - threads_before_, 0)).view());
  JsonWriter json(kLongestText);
  Write(facts_->info, json);
  json_ = json.Finish();
  // A load that failed may be tried again, and then be another model.
  if (wire::Session* const row = Listing()) {
    atomic::Store(row->id, 0);
    atomic::Store(row->closed, 1);
  }
  atomic::Store(binding_, 0);
  if (Recording* const recording = recorder::Current()) {
    const auto growth =
        static_cast<std::int64_t>(recorder::NoteMemory(*recording).now - memory_before_);
    if (load_ns > 0 && memory_before_ > 0)
      load_kibibytes_ = static_cast<std::int32_t>(growth / 1024);
    wire::ModelSums& model = recording->models[Bind(*recording).model].sums;
    if (load_ns > 0 && failure == nullptr) {
      atomic::Add(model.load_ns, load_ns);
      atomic::Add(model.loads, 1);
    }
  }
  if (failure == nullptr)
    Emit(&opmeter_provider::session_created, id_, &facts_->info,
         static_cast<std::uint64_t>(load_ns));
  opmeter_status_report(id_, failure);
  StartLoading();
}

void opmeter_session::ReportDevice(const opmeter_device& device) const {
  RecordDevice(id_, device);
  Emit(&opmeter_provider::device, id_, &device);
}

Binding opmeter_session::BindAnew(Recording& recording) {
  constexpr std::uint32_t kNotYet = UINT32_MAX;
  const std::uint64_t old = atomic::Acquire(binding_);
  if (const auto binding = std::bit_cast<Binding>(old); binding.generation == recording.generation)
    return binding;
  Binding binding{recording.generation, recorder::ModelOf(recording, key_, json_.view()), kNotYet};
  // If several threads race here, only the winner lists the session.
  if (!atomic::Replace(binding_, old, std::bit_cast<std::uint64_t>(binding))) return binding;
  const bool is_inherited = forks_at_creation_ != forks;
  const auto flags =
      static_cast<std::uint32_t>((is_inherited ? wire::Session::kInherited : 0) |
                                 (load_failed_ ? wire::Session::kLoadFailed : 0) |
                                 (load_kibibytes_ ? wire::Session::kKnowsMemory : 0));
  binding.row = static_cast<std::uint32_t>(
      RecordSession(recording, {.id = id_,
                                .model = binding.model,
                                .created_unix_ns = created_unix_ns_,
                                .load_ns = static_cast<std::uint64_t>(load_ns_),
                                .flags = flags,
                                .load_kibibytes = load_kibibytes_.value_or(0)}));
  atomic::Release(binding_, std::bit_cast<std::uint64_t>(binding));
  if (is_inherited) {
    sampler_.Inherit(Hash("", recording.header->preamble.start_ticks));
  } else {
    sampler_.Restart();
  }
  return binding;
}

void opmeter_session::StoreInputNames(Recording& recording, std::span<const char* const> names) {
  wire::Text& stored = recording.models[ModelIn(recording)].inputs;
  TextBuffer all;
  for (const char* name : names) all.Append(OrEmpty(name)).Append(std::string_view("\0", 1));
  const wire::Text text = recorder::StoreText(recording, all.view());
  if (atomic::Replace(stored.offset, 0, text.offset)) atomic::Release(stored.size, text.size);
}

opmeter_status opmeter_session_open(const char* runtime, const opmeter_session_options* options,
                                    opmeter_session** session) {
  if (session == nullptr) return Publish(BadInput("the result is null"));
  Result<Allocated<opmeter_session>> opened = opmeter_session::Open(OrEmpty(runtime), options);
  *session = opened.ok() ? opened->release() : nullptr;
  return Publish(opened.status());
}

void opmeter_session_created(opmeter_session* session, opmeter_status failure) {
  if (session != nullptr) session->Create(true, failure);
}

void opmeter_session_close(opmeter_session* session) {
  const Allocated<opmeter_session> owner(session);
}

std::uint32_t opmeter_session_id(const opmeter_session* session) {
  return session == nullptr ? 0 : session->id();
}
