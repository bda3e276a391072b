/* The always-on mode in a LiteRT app: litert_app MODEL.tflite FILE.opr
   The model has one input and one output. */
#include <opmeter/opmeter.h>
#include <stdio.h>

#include "litert_api.h"

#define TRY(call) OPMETER_RETURN_IF((call) != 0, OPMETER_FAILED, #call)

static opmeter_status MakeBuffer(Handle env, Handle tensor, Handle requirements, Handle* buffer) {
  RankedTensorType type;
  TRY(LiteRtGetRankedTensorType(tensor, &type));
  TRY(LiteRtCreateManagedTensorBufferFromRequirements(env, &type, requirements, buffer));
  return NULL;
}

static opmeter_status Serve(const char* path, const char* recording, opmeter_session** hook) {
  static const opmeter_litert_function api[] = OPMETER_LITERT_API;
  const opmeter_session_options options = opmeter_session_defaults(path);
  Handle env, model, litert_options, compiled, signature, tensor, requirements, input, output;
  OPMETER_RETURN_IF_ERROR(opmeter_recording_start(recording, 0));
  TRY(LiteRtCreateEnvironment(0, NULL, &env));
  TRY(LiteRtCreateModelFromFile(env, path, &model));
  TRY(LiteRtCreateOptions(&litert_options));
  TRY(LiteRtSetOptionsHardwareAccelerators(litert_options, 1));

  OPMETER_RETURN_IF_ERROR(opmeter_litert_prepare(api, litert_options, &options, hook));
  const int created = LiteRtCreateCompiledModel(env, model, litert_options, &compiled);
  opmeter_litert_created(*hook, created);
  TRY(created);

  TRY(LiteRtGetModelSignature(model, 0, &signature));
  TRY(LiteRtGetSignatureInputTensorByIndex(signature, 0, &tensor));
  TRY(LiteRtGetCompiledModelInputBufferRequirements(compiled, 0, 0, &requirements));
  OPMETER_RETURN_IF_ERROR(MakeBuffer(env, tensor, requirements, &input));
  TRY(LiteRtGetSignatureOutputTensorByIndex(signature, 0, &tensor));
  TRY(LiteRtGetCompiledModelOutputBufferRequirements(compiled, 0, 0, &requirements));
  OPMETER_RETURN_IF_ERROR(MakeBuffer(env, tensor, requirements, &output));

  for (int request = 0; request < 100; ++request)
    TRY(opmeter_litert_run(*hook, compiled, 0, 1, (void*)&input, 1, (void*)&output));
  return NULL;
}

int main(int argc, char** argv) {
  opmeter_session* hook = NULL;
  opmeter_status status =
      argc == 3 ? Serve(argv[1], argv[2], &hook)
                : OPMETER_ERROR(OPMETER_BAD_INPUT, "usage: litert_app MODEL.tflite FILE.opr");
  opmeter_session_close(hook);
  if (status == NULL) return 0;
  puts(status->message);
  opmeter_status_free(status);
  return 1;
}
