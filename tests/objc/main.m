// main RUNTIME MODEL FOLDER. It prints a profile's path and its summary's figures, as JSON.
#include <assert.h>

#import "Doubles.h"
#import "Opmeter.h"

static NSError* error;

static void ExpectError(id result, OPMErrorCode code, NSString* part) {
  assert(result == nil && [error.domain isEqual:OPMErrorDomain] && error.code == code);
  assert([error.localizedDescription rangeOfString:part].location != NSNotFound);
}

static void BadArgumentsAndRefusals(const struct OrtApiBase* runtime, NSString* prefix) {
  ORTSessionOptions* const options = [ORTSessionOptions new];
  ExpectError([OPMProfiler profilerWithSessionOptions:@"no" pathPrefix:prefix error:&error],
              OPMErrorBadArgument, @"ORTSessionOptions");
  ExpectError([OPMProfiler profilerWithSessionOptions:options pathPrefix:@"" error:&error],
              OPMErrorBadArgument, @"empty");
  ExpectError([OPMProfiler profilerWithSessionOptions:options
                                           pathPrefix:[prefix stringByAppendingString:@"/a/b"]
                                                error:&error],
              OPMErrorBadArgument, @"does not exist");
  struct OrtSessionOptions* none = NULL;
  ExpectError([OPMProfiler profilerWithRuntime:runtime
                                 optionsHandle:none
                                    pathPrefix:prefix
                                         error:&error],
              OPMErrorBadArgument, @"null");
  ExpectError([OPMSummary summaryOfProfileAtPath:prefix error:&error], OPMErrorBadArgument,
              @"not a profile");
  assert(![OPMRecorder startAtPath:prefix error:NULL] &&
         [OPMSummary summaryOfProfileAtPath:@"" error:NULL] == nil);
  options.refuses = YES;
  assert([OPMProfiler profilerWithSessionOptions:options pathPrefix:prefix error:NULL] == nil);
  ExpectError([OPMProfiler profilerWithSessionOptions:options pathPrefix:prefix error:&error],
              OPMErrorRuntime, @"not in this build");
  assert([[error.userInfo objectForKey:OPMRuntimeCodeKey] isEqual:@9]);
}

static void TwoObjectsAtOnce(NSString* model, NSString* prefix) {
  OPMProfiler* profilers[2];
  ORTSession* sessions[2];
  for (int i = 0; i < 2; ++i) {
    ORTSessionOptions* const options = [ORTSessionOptions new];
    profilers[i] = [OPMProfiler profilerWithSessionOptions:options pathPrefix:prefix error:&error];
    ExpectError([profilers[i] endWithSession:nil error:&error], OPMErrorBadArgument, @"no session");
    sessions[i] = [[ORTSession alloc] initWithModelPath:model sessionOptions:options];
    for (int run = 0; run < 3 + i; ++run) [sessions[i] run];
  }
  for (int i = 0; i < 2; ++i) {
    ExpectError([profilers[i] endWithSession:sessions[i] error:&error], OPMErrorSessionAlive,
                @"release the session");
    [sessions[i] release];
    NSString* const path = [profilers[i] endWithSession:nil error:&error];
    assert([path hasPrefix:prefix] &&
           [OPMSummary summaryOfProfileAtPath:path error:&error].runsUsed == 2U + i);
  }
}

static NSString* Handles(const struct OrtApiBase* runtime, NSString* model, NSString* prefix) {
  struct OrtSessionOptions* const options = NewOptions();
  OPMProfiler* const profiler = [OPMProfiler profilerWithRuntime:runtime
                                                   optionsHandle:options
                                                      pathPrefix:prefix
                                                           error:&error];
  struct OrtSession* const session = NewSession(model, options);
  for (int run = 0; run < 5; ++run) {
    OPMSpan* const span = [[OPMSpan alloc] initWithName:@"décode"];
    RunSession(session);
    if (run > 0) [span end];
    [span release];
  }
  ExpectError([profiler endWithSessionHandle:NewSession(model, NewOptions()) error:&error],
              OPMErrorBadArgument, @"not being profiled");
  NSString* const path = [profiler endWithSessionHandle:session error:&error];
  assert([path isEqual:[profiler endWithSessionHandle:session error:&error]]);
  return path;
}

int main(int count, char** arguments) {
  @autoreleasepool {
    assert(count == 4);
    const struct OrtApiBase* const runtime = LoadRuntime(arguments[1]);
    NSString* const model = @(arguments[2]);
    NSString* const prefix = [@(arguments[3]) stringByAppendingPathComponent:@"profilé"];
    BadArgumentsAndRefusals(runtime, prefix);
    assert([OPMRecorder startAtPath:@(arguments[3]) error:&error]);
    TwoObjectsAtOnce(model, prefix);
    NSString* const path = Handles(runtime, model, prefix);
    OPMSummary* const summary = [OPMSummary summaryOfProfileAtPath:path error:&error];
    NSMutableArray* const operators = [NSMutableArray array];
    for (OPMOperator* one in summary.operators)
      [operators
          addObject:@[ one.name, one.type, one.backend, @(one.calls), @(1e9 * one.selfTime) ]];
    NSDictionary* const result = @{
      @"profile" : path,
      @"recording" : [OPMRecorder path] ?: @"",
      @"mean" : @(1e9 * summary.meanLatency),
      @"operators" : operators,
      @"text" : summary.description
    };
    [[NSFileHandle fileHandleWithStandardOutput]
        writeData:[NSJSONSerialization dataWithJSONObject:result options:0 error:NULL]];
    [OPMRecorder stop];
  }
}
