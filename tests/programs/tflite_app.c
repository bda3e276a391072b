/* An app that uses the hook for classic TFLite as docs/in-app/hooks.md describes:
     tflite_app MODEL FILE.opr FILE.jsonl builtin|xnnpack THREADS RUN...
   Each RUN is the number that fills the model's inputs. After a "!", the hook is not told of that
   run. For each run, the app prints TFLite's status and the first value of the first output. */
#include <opmeter/opmeter.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* The functions of TFLite's C API that the app calls. */
typedef void* Handle;
enum { kTfLiteFloat32 = 1, kTfLiteInt32 = 2 };
Handle TfLiteModelCreateFromFile(const char* path);
void TfLiteModelDelete(Handle model);
Handle TfLiteXNNPackDelegateCreate(const void* options);
void TfLiteXNNPackDelegateDelete(Handle delegate);
Handle TfLiteInterpreterOptionsCreate(void);
void TfLiteInterpreterOptionsSetNumThreads(Handle options, int32_t threads);
void TfLiteInterpreterOptionsAddDelegate(Handle options, Handle delegate);
void TfLiteInterpreterOptionsSetTelemetryProfiler(Handle options,
                                                  struct TfLiteTelemetryProfilerStruct* profiler);
void TfLiteInterpreterOptionsDelete(Handle options);
Handle TfLiteInterpreterCreate(Handle model, Handle options);
int TfLiteInterpreterAllocateTensors(Handle interpreter);
int32_t TfLiteInterpreterGetInputTensorCount(Handle interpreter);
Handle TfLiteInterpreterGetInputTensor(Handle interpreter, int32_t index);
Handle TfLiteInterpreterGetOutputTensor(Handle interpreter, int32_t index);
int TfLiteInterpreterInvoke(Handle interpreter);
void TfLiteInterpreterDelete(Handle interpreter);
int TfLiteTensorType(Handle tensor);
size_t TfLiteTensorByteSize(Handle tensor);
void* TfLiteTensorData(Handle tensor);

/* The first two of XNNPACK's options. The others may be zero. */
enum { kXnnpackTakesInt8 = 1 };
typedef struct {
  int32_t threads;
  uint32_t flags;
  void* others[8];
} XnnpackOptions;

/* On aarch64, Android's code reads its stack guard 40 bytes after the thread pointer, where glibc
   puts the program's thread-local variables. This array keeps that word from changing. */
_Thread_local volatile char android_slots[64] __attribute__((used));

static void Fill(Handle tensor, int value) {
  const int type = TfLiteTensorType(tensor);
  void* const data = TfLiteTensorData(tensor);
  const size_t size = data == NULL ? 0 : TfLiteTensorByteSize(tensor);
  if (type == kTfLiteFloat32) {
    for (size_t i = 0; i < size / sizeof(float); ++i) ((float*)data)[i] = (float)value;
  } else if (type == kTfLiteInt32) {
    for (size_t i = 0; i < size / sizeof(int32_t); ++i) ((int32_t*)data)[i] = value;
  } else if (size > 0) {
    memset(data, value, size);
  }
}

static void Run(Handle interpreter, opmeter_session* hook, const char* word) {
  const int is_hidden = *word == '!';
  for (int i = 0; i < TfLiteInterpreterGetInputTensorCount(interpreter); ++i)
    Fill(TfLiteInterpreterGetInputTensor(interpreter, i), atoi(word + is_hidden));

  opmeter_run run;
  opmeter_run_begin(is_hidden ? NULL : hook, NULL, &run);
  const int status = TfLiteInterpreterInvoke(interpreter);
  opmeter_tflite_run_end(&run, status);

  Handle output = TfLiteInterpreterGetOutputTensor(interpreter, 0);
  const int has_value = status == 0 && TfLiteTensorType(output) == kTfLiteFloat32;
  printf("%d %.9g\n", status, has_value ? *(const float*)TfLiteTensorData(output) : 0);
}

static opmeter_status Serve(const char* path, Handle delegate, int threads, char** runs) {
  Handle model = TfLiteModelCreateFromFile(path);
  OPMETER_RETURN_IF(model == NULL, OPMETER_BAD_INPUT, "TFLite cannot read the model");
  opmeter_session_options options = opmeter_session_defaults(path);
  options.threads = threads;

  /* TFLite's package declares the profiler's struct, and does not define it. */
  void* storage[7];
  struct TfLiteTelemetryProfilerStruct* const profiler = (void*)storage;
  opmeter_session* hook = NULL;
  OPMETER_RETURN_IF_ERROR(opmeter_tflite_prepare(profiler, sizeof storage, &options, &hook));
  Handle tflite_options = TfLiteInterpreterOptionsCreate();
  TfLiteInterpreterOptionsSetTelemetryProfiler(tflite_options, profiler);
  TfLiteInterpreterOptionsSetNumThreads(tflite_options, threads);
  if (delegate != NULL) TfLiteInterpreterOptionsAddDelegate(tflite_options, delegate);
  Handle interpreter = TfLiteInterpreterCreate(model, tflite_options);
  const int is_ready = interpreter != NULL && TfLiteInterpreterAllocateTensors(interpreter) == 0;
  opmeter_status failure = is_ready ? NULL : OPMETER_ERROR(OPMETER_FAILED, "cannot load the model");
  opmeter_session_created(hook, failure);
  opmeter_status_free(failure);

  /* An interpreter that is not ready is run too, to see how that fails. */
  for (; interpreter != NULL && *runs != NULL; ++runs) Run(interpreter, hook, *runs);

  TfLiteInterpreterDelete(interpreter);
  opmeter_session_close(hook);
  TfLiteInterpreterOptionsDelete(tflite_options);
  TfLiteModelDelete(model);
  return NULL;
}

static opmeter_status Record(int count, char** words) {
  OPMETER_RETURN_IF(count < 6, OPMETER_BAD_INPUT, "too few arguments");
  const opmeter_provider* lines = NULL;
  OPMETER_RETURN_IF_ERROR(opmeter_recording_start(words[2], 0));
  OPMETER_RETURN_IF_ERROR(opmeter_json_lines_open(words[3], 1, &lines));
  const XnnpackOptions options = {.threads = atoi(words[5]), .flags = kXnnpackTakesInt8};
  Handle delegate = strcmp(words[4], "xnnpack") == 0 ? TfLiteXNNPackDelegateCreate(&options) : NULL;
  OPMETER_RETURN_IF_ERROR(Serve(words[1], delegate, options.threads, words + 6));
  if (delegate != NULL) TfLiteXNNPackDelegateDelete(delegate);
  return opmeter_json_lines_close(lines);
}

int main(int argc, char** argv) {
  opmeter_status status = Record(argc, argv);
  if (status == NULL) return 0;
  fprintf(stderr, "%s\n", status->message);
  opmeter_status_free(status);
  return 1;
}
