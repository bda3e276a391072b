#import "OPMErrors.h"

#include <string.h>

NSString* const OPMErrorDomain = @"org.opmeter";
NSString* const OPMRuntimeCodeKey = @"OPMRuntimeCode";

id OPMFail(NSError** error, OPMErrorCode code, NSString* message) {
  if (error != NULL)
    *error = [NSError errorWithDomain:OPMErrorDomain
                                 code:code
                             userInfo:@{NSLocalizedDescriptionKey : message}];
  return nil;
}

id OPMFailWith(NSError** error, opmeter_status status) {
  NSString* const message = OPMString(status->message);
  if (status->code != OPMETER_RUNTIME) {
    const BOOL is_callers = status->code == OPMETER_BAD_INPUT ||
                            status->code == OPMETER_NOT_FOUND ||
                            status->code == OPMETER_UNSUPPORTED;
    OPMFail(error, is_callers ? OPMErrorBadArgument : OPMErrorSystem, message);
  } else if (error != NULL) {
    *error = [NSError errorWithDomain:OPMErrorDomain
                                 code:OPMErrorRuntime
                             userInfo:@{
                               NSLocalizedDescriptionKey : message,
                               OPMRuntimeCodeKey : @(status->runtime_code)
                             }];
  }
  opmeter_status_free(status);
  return nil;
}

NSString* OPMString(const char* text) {
  return [NSString stringWithUTF8String:text] ?: @"(not UTF-8)";
}

const char* OPMPath(NSString* path, NSError** error) {
  const char* const text = path.length == 0 ? NULL : path.UTF8String;
  if (text != NULL && strlen(text) == [path lengthOfBytesUsingEncoding:NSUTF8StringEncoding])
    return text;
  OPMFail(error, OPMErrorBadArgument, @"the path is nil or empty, or has a null character");
  return NULL;
}
