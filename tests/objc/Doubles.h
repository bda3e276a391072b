// Doubles for the two classes of onnxruntime-objc, over the real runtime. opmeter does not see
// this header.
#import <Foundation/Foundation.h>

struct OrtApiBase;
struct OrtSession;
struct OrtSessionOptions;

const struct OrtApiBase* LoadRuntime(const char* library);
struct OrtSessionOptions* NewOptions(void);
struct OrtSession* NewSession(NSString* model, struct OrtSessionOptions* options);
// With an input x of 2x64, and an output y.
void RunSession(struct OrtSession* session);

@interface ORTSessionOptions : NSObject {
 @package
  struct OrtSessionOptions* _handle;
  BOOL _refuses;
}
@property BOOL refuses;
- (BOOL)registerCustomOpsUsingFunctionPointer:(void* (*)(struct OrtSessionOptions*,
                                                         const struct OrtApiBase*))function
                                        error:(NSError**)error;
@end

@interface ORTSession : NSObject {
  struct OrtSession* _handle;
}
- (instancetype)initWithModelPath:(NSString*)path sessionOptions:(ORTSessionOptions*)options;
- (void)run;
@end
