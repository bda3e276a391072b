// Joins the layers as the library is loaded, and starts and stops the recording.
#include <cstdlib>

#include "app/recorder/files.h"
#include "app/recorder/lifetime.h"
#include "app/sinks/sinks.h"
#include "app/telemetry/errors.h"
#include "app/telemetry/providers.h"
#include "app/telemetry/recorded.h"
#include "app/telemetry/session.h"
#include "base/atomic.h"
#include "base/os_process.h"
#include "opmeter/recorder.h"

using namespace opmeter;
using telemetry::Publish;

// It is defined here so that a program which links the static library always has this file.
int opmeter_listening = 0;

namespace {

// Before the app's own static objects, which may start a recording.
[[gnu::constructor(101)]] void Load() {
  recorder::Load(telemetry::RecordLanguagesIn);
  recorder::SetSinks(sinks::Choose());
  os::OnFork(nullptr, nullptr, [] {
    telemetry::ResetProvidersInChild();
    ++telemetry::forks;
  });
}

[[gnu::destructor]] void Unload() { recorder::Unload(); }

}  // namespace

void opmeter_text_free(char* text) { std::free(text); }

opmeter_status opmeter_recording_start(const char* path, std::size_t bytes) {
  using recorder::kBlockUnit;
  return Publish(
      recorder::Start(path, bytes == 0 ? recorder::kDefaultSize : bytes / kBlockUnit * kBlockUnit));
}

void opmeter_recording_stop() { recorder::Stop(); }

const char* opmeter_recording_path() {
  const recorder::Recording* const recording = recorder::Current();
  return recording == nullptr || *recording->storage.path() == '\0' ? nullptr
                                                                    : recording->storage.path();
}

opmeter_status opmeter_recording_save(const char* path) {
  recorder::Recording* const recording = recorder::Current();
  OPMETER_RETURN_IF_IN(0, path == nullptr, OPMETER_BAD_INPUT, "the path is null");
  OPMETER_RETURN_IF_IN(0, recording == nullptr || recording->only_for_tracers, OPMETER_NOT_FOUND,
                       "no recording has been started");
  return Publish(recorder::SaveCopy(*recording, path).WithContext(path));
}
