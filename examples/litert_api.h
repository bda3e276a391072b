/* LiteRT's packages have no headers, so this declares what the example calls. An app that has them
   includes those in litert/c instead. */
#pragma once

#include <stddef.h>

typedef void* Handle;
typedef struct {
  unsigned words[18];
} RankedTensorType;

int LiteRtCreateEnvironment(int, const void*, Handle*);
int LiteRtCreateModelFromFile(Handle, const char*, Handle*);
int LiteRtCreateOptions(Handle*);
int LiteRtSetOptionsHardwareAccelerators(Handle, int);
int LiteRtCreateCompiledModel(Handle, Handle, Handle, Handle*);
int LiteRtGetModelSignature(Handle, size_t, Handle*);
int LiteRtGetSignatureInputTensorByIndex(Handle, size_t, Handle*);
int LiteRtGetSignatureOutputTensorByIndex(Handle, size_t, Handle*);
int LiteRtGetRankedTensorType(Handle, RankedTensorType*);
int LiteRtGetCompiledModelInputBufferRequirements(Handle, size_t, size_t, Handle*);
int LiteRtGetCompiledModelOutputBufferRequirements(Handle, size_t, size_t, Handle*);
int LiteRtCreateManagedTensorBufferFromRequirements(Handle, const RankedTensorType*, Handle,
                                                    Handle*);

/* Only the addresses of these are taken. */
#define DECLARE(function) void function(void);
OPMETER_LITERT_FUNCTIONS(DECLARE)
