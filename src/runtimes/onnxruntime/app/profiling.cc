// The runtime's own profiler, with the checks that it lacks.
#include <cstdlib>
#include <cstring>

#include "app/telemetry/errors.h"
#include "base/os_files.h"
#include "runtimes/onnxruntime/app/api.h"

using namespace opmeter;
using namespace opmeter::hooks::ort;
using telemetry::Publish;

namespace {

Status CheckPrefix(std::string_view prefix) {
  if (prefix.empty()) return BadInput("the profile's prefix is empty");
  // The runtime would write nothing, in silence.
  const TextBuffer folder = std::move(TextBuffer(os::FolderOf(prefix)).Append("."));
  if (!os::IsFolder(folder.c_str()))
    return NotFound("its folder does not exist; create the folder first").WithContext(prefix);
  return os::CheckWritable(folder.c_str());
}

opmeter_status Check(const Api& api, abi::Error* error) {
  const opmeter_status status = api.ToStatus(error);
  api.Drop(error);
  return opmeter_status_report(0, status);
}

}  // namespace

opmeter_status opmeter_ort_profiling_start(const OrtApiBase* runtime,
                                           OrtSessionOptions* session_options, const char* prefix) {
  const Result<Api> api = Api::Of(runtime);
  OPMETER_RETURN_IF_ERROR(Publish(api.status()));
  OPMETER_RETURN_IF_IN(0, session_options == nullptr, OPMETER_BAD_INPUT,
                       "the session options are null");
  OPMETER_RETURN_IF_ERROR(Publish(CheckPrefix(OrEmpty(prefix))));
  return Check(*api, (*api)[abi::kEnableProfiling](As<abi::Options>(session_options),
                                                   os::NativePath(prefix).c_str()));
}

opmeter_status opmeter_ort_profiling_end(const OrtApiBase* runtime, OrtSession* session,
                                         char** path) {
  OPMETER_RETURN_IF_IN(0, path == nullptr, OPMETER_BAD_INPUT, "the result is null");
  *path = nullptr;
  const Result<Api> api = Api::Of(runtime);
  OPMETER_RETURN_IF_ERROR(Publish(api.status()));
  OPMETER_RETURN_IF_IN(0, session == nullptr, OPMETER_BAD_INPUT, "the session is null");
  char* given = nullptr;
  OPMETER_RETURN_IF_ERROR(Check(*api, (*api)[abi::kSessionEndProfiling](As<abi::Session>(session),
                                                                        api->allocator(), &given)));
  const TextBuffer file = api->Take(given);
  OPMETER_RETURN_IF_IN(0, file.empty(), OPMETER_BAD_INPUT,
                       "this session is not being profiled: profiling was not started on its "
                       "options before it was created, or has been ended");
  if (!os::Exists(file.c_str()))
    return Publish(NotFound("the runtime could not write this profile").WithContext(file.view()));
  *path = strdup(file.c_str());
  OPMETER_RETURN_IF_IN(0, *path == nullptr, OPMETER_TOO_LARGE, "out of memory");
  return nullptr;
}
