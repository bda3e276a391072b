/* An app's own stages and runtime, with a provider of its own: stages FILE.opr
   cc stages.c $(pkg-config --cflags --libs opmeter) */
#include <opmeter/opmeter.h>
#include <stdio.h>

#if defined(_WIN32)
#include <windows.h>
#endif

static void PrintError(void* self, uint32_t session_id, const opmeter_error* error) {
  /* NOLINTNEXTLINE(clang-analyzer-security.insecureAPI.*): glibc has no fprintf_s. */
  fprintf(self, "session %u: %s, at %s:%u\n", session_id, error->message, error->file, error->line);
}

static opmeter_status Infer(opmeter_session* session, int request) {
  static opmeter_tag layer = {"dense", 0};
  OPMETER_RETURN_IF_IN(opmeter_session_id(session), request == 13, OPMETER_BAD_INPUT, "unlucky");
  const opmeter_event event = opmeter_event_begin(&layer, OPMETER_EVENT_OPERATOR, 0, 0);
  /* The layer's work goes here. */
  opmeter_event_end(event);
  return NULL;
}

static opmeter_status Serve(const char* path) {
  static opmeter_tag decode = {"decode", 0};
  const opmeter_session_options options = opmeter_session_defaults("tiny");
  opmeter_session* session = NULL;
  OPMETER_RETURN_IF_ERROR(opmeter_recording_start(path, 0));
  OPMETER_RETURN_IF_ERROR(opmeter_session_open("my runtime", &options, &session));
  for (int request = 0; request < 100; ++request) {
    const opmeter_event event = opmeter_event_begin(&decode, OPMETER_EVENT_DEFAULT, request, 0);
    /* Decoding goes here. */
    opmeter_event_end(event);

    opmeter_run run;
    opmeter_run_begin(session, "1x8", &run);
    opmeter_status status = Infer(session, request);
    opmeter_run_end(&run, status);
    opmeter_status_free(status);
  }
  opmeter_session_close(session);
  return NULL;
}

static int Run(const char* path) {
  const opmeter_provider printer = {.size = sizeof printer, .self = stderr, .error = PrintError};
  opmeter_status_free(opmeter_telemetry_add(&printer));
  opmeter_status status = Serve(path);
  opmeter_telemetry_remove(&printer);
  const int failed = status != NULL;
  opmeter_status_free(status);
  return failed;
}

#if defined(_WIN32)
/* opmeter takes UTF-8, and main's arguments would be in the system's code page. */
int wmain(int argc, wchar_t** argv) {
  char path[4096] = ".";
  if (argc > 1 && !WideCharToMultiByte(CP_UTF8, 0, argv[1], -1, path, sizeof path, NULL, NULL))
    return 1;
  return Run(path);
}
#else
int main(int argc, char** argv) { return Run(argc > 1 ? argv[1] : "."); }
#endif
