#import "Doubles.h"

#include <assert.h>
#include <dlfcn.h>

static const struct OrtApiBase* runtime;
static void* const* table;
static void* environment;

// Every parameter is a word, and so is the result.
static void* Call(int slot, const void* a, const void* b, const void* c, const void* d,
                  const void* e) {
  return ((void* (*)(const void*, const void*, const void*, const void*, const void*))table[slot])(
      a, b, c, d, e);
}

const struct OrtApiBase* LoadRuntime(const char* library) {
  runtime =
      ((const struct OrtApiBase* (*)(void))dlsym(dlopen(library, RTLD_NOW), "OrtGetApiBase"))();
  table = (*(void* const* (*const*)(unsigned))runtime)(16);
  assert(Call(3, (void*)3, "test", &environment, NULL, NULL) == NULL);
  return runtime;
}

struct OrtSessionOptions* NewOptions(void) {
  struct OrtSessionOptions* options = NULL;
  assert(Call(10, &options, NULL, NULL, NULL, NULL) == NULL);
  return options;
}

struct OrtSession* NewSession(NSString* model, struct OrtSessionOptions* options) {
  struct OrtSession* session = NULL;
  assert(Call(7, environment, model.UTF8String, options, &session, NULL) == NULL);
  return session;
}

void RunSession(struct OrtSession* session) {
  void *allocator = NULL, *input = NULL, *output = NULL;
  const int64_t shape[] = {2, 64};
  const char *x = "x", *y = "y";
  Call(78, &allocator, NULL, NULL, NULL, NULL);
  Call(48, allocator, shape, (void*)2, (void*)1, &input);
  assert(((void* (*)(void*, void*, void*, void*, size_t, void*, size_t, void*))table[9])(
             session, NULL, &x, &input, 1, &y, 1, &output) == NULL);
}

@implementation ORTSessionOptions
@synthesize refuses = _refuses;

- (instancetype)init {
  if ((self = [super init]) != nil) _handle = NewOptions();
  return self;
}

- (BOOL)registerCustomOpsUsingFunctionPointer:(void* (*)(struct OrtSessionOptions*,
                                                         const struct OrtApiBase*))function
                                        error:(NSError**)error {
  if (!_refuses) return function(_handle, runtime) == NULL;
  *error = [NSError errorWithDomain:@"onnxruntime"
                               code:9
                           userInfo:@{NSLocalizedDescriptionKey : @"not in this build"}];
  return NO;
}
@end

@implementation ORTSession

- (instancetype)initWithModelPath:(NSString*)path sessionOptions:(ORTSessionOptions*)options {
  if ((self = [super init]) != nil) _handle = NewSession(path, options->_handle);
  return self;
}

- (void)run {
  RunSession(_handle);
}

- (void)dealloc {
  Call(95, _handle, NULL, NULL, NULL, NULL);
  [super dealloc];
}
@end
