// opmeter for Objective-C and Swift. Every class is thread-safe, and each `error` may be null.
// Instance variables are here because GNU's runtime needs them so.
#import <Foundation/Foundation.h>

struct OrtApiBase;
struct OrtSession;
struct OrtSessionOptions;

NS_ASSUME_NONNULL_BEGIN

FOUNDATION_EXPORT NSString* const OPMErrorDomain;
// With OPMErrorRuntime: the runtime's own code, as an NSNumber. The description is its message.
FOUNDATION_EXPORT NSString* const OPMRuntimeCodeKey;

typedef NS_ENUM(NSInteger, OPMErrorCode) {
  OPMErrorBadArgument = 1,
  OPMErrorRuntime = 2,
  OPMErrorSessionAlive = 3,  // Release the session, and ask again.
  OPMErrorSystem = 4,        // Such as a full disk.
};

// ONNX Runtime's own profiler, for the one session that is then created with the options. Any
// number may be at work at once, with one prefix too.
@interface OPMProfiler : NSObject {
 @private
  const struct OrtApiBase* _runtime;
  NSString* _prefix;  // No other profile's path starts with it.
}

// `options` is an ORTSessionOptions.
+ (nullable instancetype)profilerWithSessionOptions:(id)options
                                         pathPrefix:(NSString*)prefix
                                              error:(NSError* _Nullable* _Nullable)error;
// `runtime` is what OrtGetApiBase() returns.
+ (nullable instancetype)profilerWithRuntime:(const struct OrtApiBase*)runtime
                               optionsHandle:(struct OrtSessionOptions*)options
                                  pathPrefix:(NSString*)prefix
                                       error:(NSError* _Nullable* _Nullable)error;

// Each gives the profile's path, as often as it is asked. An ORTSession cannot be told to write its
// profile, and does so when it is released: until then this fails with OPMErrorSessionAlive.
- (nullable NSString*)endWithSession:(nullable id)session
                               error:(NSError* _Nullable* _Nullable)error;
- (nullable NSString*)endWithSessionHandle:(struct OrtSession*)session
                                     error:(NSError* _Nullable* _Nullable)error;

@end

// Times are means over the runs that were used.
@interface OPMOperator : NSObject {
 @private
  NSString *_name, *_type, *_backend;
  double _calls, _selfTime, _totalTime;
}
@property(readonly) NSString* name;
@property(readonly) NSString* type;
@property(readonly) NSString* backend;
@property(readonly) double calls;
@property(readonly) NSTimeInterval selfTime;
@property(readonly) NSTimeInterval totalTime;  // With the operators in it.
@end

// Its description is a short table. The times include the profiler's cost.
@interface OPMSummary : NSObject {
 @private
  NSUInteger _runsUsed;
  NSTimeInterval _meanLatency;
  NSArray* _operators;
}

// Of a profile as ONNX Runtime wrote it. The first of several runs is left out.
+ (nullable instancetype)summaryOfProfileAtPath:(NSString*)path
                                          error:(NSError* _Nullable* _Nullable)error;

@property(readonly) NSUInteger runsUsed;
@property(readonly) NSTimeInterval meanLatency;
@property(readonly) NSArray<OPMOperator*>* operators;  // By falling self time.

@end

// The process's recorder.
@interface OPMRecorder : NSObject
// Into a folder, or a file that ends in .opr.
+ (BOOL)startAtPath:(NSString*)path error:(NSError* _Nullable* _Nullable)error;
+ (void)stop;
+ (nullable NSString*)path;
@end

// One of the app's own stages. It ends when it is told to, or else when it is released.
@interface OPMSpan : NSObject {
 @private
  uint64_t _event;
}
- (instancetype)initWithName:(NSString*)name;
- (void)end;
@end

NS_ASSUME_NONNULL_END
