#import "OPMErrors.h"

@implementation OPMRecorder

+ (BOOL)startAtPath:(NSString*)path error:(NSError**)error {
  opmeter_telemetry_language("Objective-C");
  const char* const target = OPMPath(path, error);
  if (target == NULL) return NO;
  const opmeter_status status = opmeter_recording_start(target, 0);
  if (status != NULL) OPMFailWith(error, status);
  return status == NULL;
}

+ (void)stop {
  opmeter_recording_stop();
}

+ (NSString*)path {
  const char* const path = opmeter_recording_path();
  return path == NULL ? nil : OPMString(path);
}

@end

@implementation OPMSpan

- (instancetype)initWithName:(NSString*)name {
  if ((self = [super init]) == nil) return nil;
  opmeter_tag tag = {name.UTF8String, 0};
  _event = opmeter_event_begin(&tag, OPMETER_EVENT_DEFAULT, 0, 0);
  return self;
}

- (void)end {
  opmeter_event_end(_event);
}

- (void)dealloc {
  [self end];
  [super dealloc];
}

@end
