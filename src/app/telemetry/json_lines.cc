// The provider that appends JSON Lines to a file.
#include "app/recorder/process.h"
#include "app/telemetry/errors.h"
#include "app/telemetry/lines.h"
#include "base/allocate.h"
#include "base/atomic.h"
#include "base/os_files.h"
#include "opmeter/front_ends.h"

namespace opmeter::telemetry {
namespace {

struct JsonLines {
  opmeter_provider provider{};
  int file = os::kNoFile;
  void (*take)(void* context, const char* line, std::size_t size) = nullptr;  // In place of that.
  void* context = nullptr;
  bool has_failed = false;
  Status failure;  // The first.
};

template <typename Body>
void WriteLine(void* self, const char* event, std::uint32_t session_id, Body body) {
  JsonLines& lines = *static_cast<JsonLines*>(self);
  JsonWriter json;
  WriteStart(event, session_id, json);
  // Forked children share the file.
  json.Text("process", recorder::ProcessIdentity().view());
  body(json);
  TextBuffer line = json.Finish();
  if (lines.take != nullptr) return lines.take(lines.context, line.c_str(), line.view().size());
  Status written = os::Write(lines.file, line.Append("\n").view());
  if (!written.ok() && !atomic::Swap(lines.has_failed, true)) lines.failure = std::move(written);
}

void Nothing(JsonWriter& /*json*/) {}

using Id = std::uint32_t;
using Count = std::uint64_t;

constexpr opmeter_provider kProvider = {
    .size = sizeof(opmeter_provider),
    .process =
        [](void* self, const opmeter_process_info* process) {
          WriteLine(self, "process", 0, [&](JsonWriter& json) { recorder::Write(*process, json); });
        },
    .language =
        [](void* self, const char* name) {
          WriteLine(self, "language", 0, [&](JsonWriter& json) { json.Text("front_end", name); });
        },
    .session_starting = [](void* self, Id id) { WriteLine(self, "session_starting", id, Nothing); },
    .session_created =
        [](void* self, Id id, const opmeter_model_info* model, Count load_ns) {
          WriteLine(self, "session_created", id, [&](JsonWriter& json) {
            Write(*model, load_ns == 0
                              ? json.Raw("load_ns", "null")
                              : json.Number("load_ns", static_cast<std::int64_t>(load_ns)));
          });
        },
    .device =
        [](void* self, Id id, const opmeter_device* device) {
          WriteLine(self, "device", id, [&](JsonWriter& json) { Write(*device, json); });
        },
    .evaluation_start = [](void* self, Id id) { WriteLine(self, "evaluation_start", id, Nothing); },
    .evaluation_stop =
        [](void* self, Id id, const opmeter_evaluation* run) {
          WriteLine(self, "evaluation_stop", id, [&](JsonWriter& json) {
            json.Number("duration_ns", static_cast<std::int64_t>(run->nanoseconds))
                .Number("number", static_cast<std::int64_t>(run->number))
                .Raw("sampled", run->sampled != 0 ? "true" : "false");
            if (run->error == nullptr) {
              json.Raw("error_type", "null");
            } else {
              json.Text("error_type", run->error->type);
            }
          });
        },
    .runs =
        [](void* self, Id id, Count count, Count nanos) {
          WriteLine(self, "runs", id, [&](JsonWriter& json) {
            json.Number("count", static_cast<std::int64_t>(count))
                .Number("duration_ns", static_cast<std::int64_t>(nanos));
          });
        },
    .session_closed = [](void* self, Id id) { WriteLine(self, "session_closed", id, Nothing); },
    .error =
        [](void* self, Id id, const opmeter_error* error) {
          WriteLine(self, "error", id, [&](JsonWriter& json) { Write(*error, json); });
        }};

opmeter_status Add(JsonLines wanted, int evaluations, const opmeter_provider** provider) {
  Allocated<JsonLines> lines = Allocate<JsonLines>(std::move(wanted));
  if (lines == nullptr) return Publish(TooLarge("out of memory"));
  lines->provider = kProvider;
  lines->provider.self = lines.get();
  if (evaluations == 0) {
    lines->provider.evaluation_start = nullptr;
    lines->provider.evaluation_stop = nullptr;
  }
  OPMETER_RETURN_IF_ERROR(opmeter_telemetry_add(&lines->provider));
  *provider = &lines.release()->provider;
  return nullptr;
}

}  // namespace
}  // namespace opmeter::telemetry

using namespace opmeter;
using namespace opmeter::telemetry;

opmeter_status opmeter_json_lines_open(const char* path, int evaluations,
                                       const opmeter_provider** provider) {
  if (path == nullptr || provider == nullptr)
    return Publish(BadInput("the path or the result is null"));
  *provider = nullptr;
  const Result<int> file = os::OpenToAppend(path);
  if (!file.ok()) return Publish(file.status());
  const opmeter_status refused = Add({.file = *file}, evaluations, provider);
  if (refused != nullptr) os::Close(*file);
  return refused;
}

opmeter_status opmeter_front_lines_open(void (*take)(void* context, const char* line,
                                                     std::size_t size),
                                        void* context, int evaluations,
                                        const opmeter_provider** provider) {
  return Add({.take = take, .context = context}, evaluations, provider);
}

opmeter_status opmeter_json_lines_close(const opmeter_provider* provider) {
  if (provider == nullptr) return nullptr;
  if (provider->error != kProvider.error)
    return Publish(BadInput("the provider is not a JSON Lines provider"));
  opmeter_telemetry_remove(provider);
  const Allocated<JsonLines> lines(static_cast<JsonLines*>(provider->self));
  os::Close(lines->file);
  return Publish(std::move(lines->failure).WithContext("the telemetry file"));
}
