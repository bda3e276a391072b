#import "OPMErrors.h"

@interface OPMOperator ()
@property(readwrite, copy) NSString* name;
@property(readwrite, copy) NSString* type;
@property(readwrite, copy) NSString* backend;
@property(readwrite) double calls;
@property(readwrite) NSTimeInterval selfTime;
@property(readwrite) NSTimeInterval totalTime;
@end

@implementation OPMOperator
@synthesize name = _name, type = _type, backend = _backend, calls = _calls, selfTime = _selfTime,
            totalTime = _totalTime;

- (void)dealloc {
  [_name release];
  [_type release];
  [_backend release];
  [super dealloc];
}

- (NSComparisonResult)compareByFallingTime:(OPMOperator*)other {
  return [@(other.selfTime) compare:@(self.selfTime)];
}
@end

// Sums over the first run, and over the rest.
typedef struct OPMSums {
  NSMutableDictionary* operators[2];
  NSUInteger runs[2];
  NSTimeInterval time[2];
} OPMSums;

static void Add(void* context, const opmeter_front_call* call) {
  OPMSums* const sums = context;
  const int part = sums->runs[0] > 0 ? 1 : 0;
  if (call->name == NULL) {
    sums->runs[part] += 1;
    sums->time[part] += call->total_ns / 1e9;
    return;
  }
  @autoreleasepool {
    NSString* const key = [NSString stringWithFormat:@"%llu %@ %@", (unsigned long long)call->index,
                                                     OPMString(call->type), OPMString(call->name)];
    OPMOperator* one = [sums->operators[part] objectForKey:key];
    if (one == nil) {
      one = [[[OPMOperator alloc] init] autorelease];
      one.name = OPMString(call->name);
      one.type = OPMString(call->type);
      one.backend = OPMString(call->backend);
      [sums->operators[part] setObject:one forKey:key];
    }
    one.calls += 1;
    one.selfTime += call->self_ns / 1e9;
    one.totalTime += call->total_ns / 1e9;
  }
}

static NSString* Printable(NSString* text) {
  return [[text componentsSeparatedByCharactersInSet:[NSCharacterSet controlCharacterSet]]
      componentsJoinedByString:@"?"];
}

@implementation OPMSummary
@synthesize runsUsed = _runsUsed, meanLatency = _meanLatency, operators = _operators;

+ (instancetype)summaryOfProfileAtPath:(NSString*)path error:(NSError**)error {
  const char* const file = OPMPath(path, error);
  if (file == NULL) return nil;
  OPMSums sums = {{[NSMutableDictionary dictionary], [NSMutableDictionary dictionary]}, {0}, {0}};
  opmeter_front_ort_read(file, Add, &sums);
  const int part = sums.runs[1] > 0 ? 1 : 0;
  if (sums.runs[part] == 0)
    return OPMFail(
        error, OPMErrorBadArgument,
        [path stringByAppendingString:
                  @": it is not a profile of at least one run, as ONNX Runtime wrote it"]);
  OPMSummary* const summary = [[[self alloc] init] autorelease];
  const double runs = summary->_runsUsed = sums.runs[part];
  summary->_meanLatency = sums.time[part] / runs;
  summary->_operators = [[sums.operators[part].allValues
      sortedArrayUsingSelector:@selector(compareByFallingTime:)] retain];
  for (OPMOperator* one in summary->_operators) {
    one.calls /= runs;
    one.selfTime /= runs;
    one.totalTime /= runs;
  }
  return summary;
}

- (void)dealloc {
  [_operators release];
  [super dealloc];
}

- (NSString*)description {
  NSMutableString* const text =
      [NSMutableString stringWithFormat:@"mean %.3f ms over %lu runs, with the profiler's cost\n",
                                        1e3 * _meanLatency, (unsigned long)_runsUsed];
  for (OPMOperator* one in
       [_operators subarrayWithRange:NSMakeRange(0, _operators.count < 10 ? _operators.count : 10)])
    [text appendFormat:@"%10.3f ms  %@  %@\n", 1e3 * one.selfTime, Printable(one.type),
                       Printable(one.name)];
  return text;
}

@end
