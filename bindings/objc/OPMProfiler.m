#include <stdlib.h>

#import "OPMErrors.h"

typedef struct OrtStatus* (*OPMRegistration)(struct OrtSessionOptions*, const struct OrtApiBase*);

// The one public call of ORTSessionOptions that shows its handle.
@protocol OPMSessionOptions
- (BOOL)registerCustomOpsUsingFunctionPointer:(OPMRegistration)function error:(NSError**)error;
@end

// That calls the function at once, and gives it no context.
static _Thread_local struct OrtSessionOptions* shown_options;
static _Thread_local const struct OrtApiBase* shown_runtime;

static struct OrtStatus* TakeHandles(struct OrtSessionOptions* options,
                                     const struct OrtApiBase* runtime) {
  shown_options = options;
  shown_runtime = runtime;
  return NULL;
}

// The runtime creates the file with the session, and closes its array last of all.
static BOOL IsFinished(NSString* path) {
  NSFileHandle* const file = [NSFileHandle fileHandleForReadingAtPath:path];
  const unsigned long long size = [file seekToEndOfFile];
  if (size >= 3) [file seekToFileOffset:size - 3];
  const BOOL is_finished =
      size >= 3 && [[file readDataToEndOfFile] isEqual:[NSData dataWithBytes:"\n]\n" length:3]];
  [file closeFile];
  return is_finished;
}

@implementation OPMProfiler

+ (instancetype)profilerWithSessionOptions:(id)options
                                pathPrefix:(NSString*)prefix
                                     error:(NSError**)error {
  if (![options respondsToSelector:@selector(registerCustomOpsUsingFunctionPointer:error:)])
    return OPMFail(error, OPMErrorBadArgument, @"the options are not an ORTSessionOptions");
  NSError* refusal = nil;
  shown_options = NULL;
  if (![(id<OPMSessionOptions>)options registerCustomOpsUsingFunctionPointer:TakeHandles
                                                                       error:&refusal])
    return OPMFailWith(
        error, opmeter_front_error("RUNTIME", (int)refusal.code,
                                   refusal.localizedDescription.UTF8String ?: "", __func__));
  return [self profilerWithRuntime:shown_runtime
                     optionsHandle:shown_options
                        pathPrefix:prefix
                             error:error];
}

+ (instancetype)profilerWithRuntime:(const struct OrtApiBase*)runtime
                      optionsHandle:(struct OrtSessionOptions*)options
                         pathPrefix:(NSString*)prefix
                              error:(NSError**)error {
  opmeter_telemetry_language("Objective-C");
  if (OPMPath(prefix, error) == NULL) return nil;
  // The runtime adds only the time, which two sessions may share.
  NSString* const own =
      [NSString stringWithFormat:@"%@_%@", prefix, [[NSUUID UUID].UUIDString substringToIndex:8]];
  const opmeter_status status = opmeter_ort_profiling_start(runtime, options, own.UTF8String);
  if (status != NULL) return OPMFailWith(error, status);
  OPMProfiler* const profiler = [[[self alloc] init] autorelease];
  profiler->_runtime = runtime;
  profiler->_prefix = [own copy];
  return profiler;
}

- (void)dealloc {
  [_prefix release];
  [super dealloc];
}

// Nil until the session has been created.
- (NSString*)file {
  NSString* const folder = _prefix.stringByDeletingLastPathComponent;
  for (NSString* name in
       [[NSFileManager defaultManager] contentsOfDirectoryAtPath:folder.length > 0 ? folder : @"."
                                                           error:NULL]) {
    if ([name hasPrefix:_prefix.lastPathComponent])
      return [folder stringByAppendingPathComponent:name];
  }
  return nil;
}

- (NSString*)endWithSession:(id)session error:(NSError**)error {
  (void)session;
  NSString* const path = [self file];
  if (path == nil)
    return OPMFail(error, OPMErrorBadArgument,
                   @"no session has been created with this profiler's options");
  if (IsFinished(path)) return path;
  return OPMFail(error, OPMErrorSessionAlive,
                 @"an ORTSession writes its profile only when it is released; release the session, "
                 @"and ask again");
}

- (NSString*)endWithSessionHandle:(struct OrtSession*)session error:(NSError**)error {
  @synchronized(self) {
    NSString* const earlier = [self file];
    if (earlier != nil && IsFinished(earlier)) return earlier;
    char* written = NULL;
    const opmeter_status status = opmeter_ort_profiling_end(_runtime, session, &written);
    if (status != NULL) return OPMFailWith(error, status);
    NSString* const path = OPMString(written);
    free(written);
    if ([path hasPrefix:_prefix]) return path;
    return OPMFail(error, OPMErrorBadArgument,
                   [@"that session belongs to another profiler; its profile is now at "
                       stringByAppendingString:path]);
  }
}

@end
