#import "Opmeter.h"
#include "opmeter/front_ends.h"

#if __has_feature(objc_arc)
#error "Compile opmeter's files with -fno-objc-arc. The app that calls them may use ARC."
#endif

// Each gives nil, for its caller to return.
id OPMFail(NSError** error, OPMErrorCode code, NSString* message);
// It frees the status.
id OPMFailWith(NSError** error, opmeter_status status);

// Never nil.
NSString* OPMString(const char* text);
// Null, with the error set, for what cannot be a path.
const char* OPMPath(NSString* path, NSError** error);
