#include "runtimes/onnxruntime/app/interpose.h"

#include <algorithm>
#include <cstdlib>

#include "opmeter/front_ends.h"

namespace opmeter::hooks::ort {

constinit const OrtApiBase* real_base = nullptr;
constinit Api real;
constinit ByHandle<opmeter_session*> hooked_sessions;

namespace {

using abi::Error;
using abi::Options;

// The session options that the app chose, kept here because the runtime has no getters for them.
struct Chosen {
  int threads = 0;
  bool profiles = false;
  bool has_policy = false;
};
constinit ByHandle<Chosen> chosen;

template <typename Field>
void Note(const Options* options, Field Chosen::* field, Field value) {
  if (Chosen* const own = chosen.FindOrAdd(options)) own->*field = value;
}

double Budget() {
  // In millionths, since the app's locale may have a comma for the point.
  const char* const given = std::getenv("OPMETER_BUDGET_PPM");
  return given == nullptr ? opmeter_session_defaults(nullptr).budget : std::atoi(given) / 1e6;
}

// The app's options are left as they are.
Error* CreateHooked(const abi::Env* env, const Options* options, opmeter_session_options wanted,
                    abi::Session** session, auto create) {
  Options* copy = nullptr;
  if (std::exchange(telemetry::loading_here, 0) != 0 ||
      !(options == nullptr ? real.Try(abi::kCreateSessionOptions, &copy)
                           : real.Try(abi::kCloneSessionOptions, options, &copy)))
    return create(options);
  const Chosen own = chosen.Find(options) == nullptr ? Chosen() : *chosen.Find(options);
  wanted.threads = own.threads;
  wanted.budget = own.profiles ? 0 : Budget();
  // Any provider that is added switches the policy off.
  if (own.has_policy) wanted.plugin_path = "";
  opmeter_session* hook = nullptr;
  opmeter_status_free(opmeter_ort_prepare(real_base, As<OrtEnv>(const_cast<abi::Env*>(env)),
                                          As<OrtSessionOptions>(copy), &wanted, &hook));
  if (hook != nullptr && own.profiles)
    opmeter_front_describe(hook, "limitation",
                           "the program profiles this session itself, so runs are only timed");
  Error* const failure = create(hook == nullptr ? options : copy);
  real[abi::kReleaseSessionOptions](copy);
  opmeter_ort_created(hook, failure == nullptr ? As<OrtSession>(*session) : nullptr,
                      As<OrtStatus>(failure));
  if (opmeter_session** const place =
          failure == nullptr ? hooked_sessions.FindOrAdd(*session) : nullptr) {
    *place = hook;
  } else {
    opmeter_session_close(hook);
  }
  return failure;
}

opmeter_session_options OfBytes(const void* bytes, abi::Size size) {
  opmeter_session_options options = opmeter_session_defaults(nullptr);
  options.model_bytes = bytes;
  options.model_size = size;
  return options;
}

void InterposeSessions(void** table) {
  using namespace abi;
  Replace(
      table, kCreateSession,
      [](const Env* env, Path path, const Options* options, Session** session) {
        return CreateHooked(
            env, options, opmeter_session_defaults(os::FromNative(path).c_str()), session,
            [&](const Options* with) { return real[kCreateSession](env, path, with, session); });
      });
  Replace(
      table, kCreateSessionWithWeights,
      [](const Env* env, Path path, const Options* options, Weights* weights, Session** session) {
        return CreateHooked(env, options, opmeter_session_defaults(os::FromNative(path).c_str()),
                            session, [&](const Options* with) {
                              return real[kCreateSessionWithWeights](env, path, with, weights,
                                                                     session);
                            });
      });
  Replace(
      table, kCreateSessionFromArray,
      [](const Env* env, const void* bytes, Size size, const Options* options, Session** session) {
        return CreateHooked(env, options, OfBytes(bytes, size), session, [&](const Options* with) {
          return real[kCreateSessionFromArray](env, bytes, size, with, session);
        });
      });
  Replace(
      table, kCreateSessionFromArrayWithWeights,
      [](const Env* env, const void* bytes, Size size, const Options* options, Weights* weights,
         Session** session) {
        return CreateHooked(env, options, OfBytes(bytes, size), session, [&](const Options* with) {
          return real[kCreateSessionFromArrayWithWeights](env, bytes, size, with, weights, session);
        });
      });
  Replace(table, kReleaseSession, [](Session* session) {
    opmeter_session* const* const place = hooked_sessions.Find(session);
    opmeter_session* const hook = place == nullptr ? nullptr : *place;
    hooked_sessions.Remove(session);
    real[kReleaseSession](session);
    opmeter_session_close(hook);
  });
}

// The app's list lacks the plugin's device. It may keep the list, so one that differs is never
// freed.
Error* GetDevices(const abi::Env* env, const abi::Device* const** devices, abi::Size* count) {
  using List = std::array<const abi::Device*, 256>;
  static constinit List* latest = nullptr;
  Error* const failure = real[abi::kGetEpDevices](env, devices, count);
  List own{};
  // A hook of the app's own is looking for it.
  if (failure != nullptr || *count > own.size() || telemetry::loading_here != 0) return failure;
  const auto is_ours = [](const abi::Device* one) {
    return OrEmpty(real[abi::kEpDeviceName](one)) == abi::kPluginName;
  };
  const abi::Size kept =
      std::remove_copy_if(*devices, *devices + *count, own.begin(), is_ours) - own.begin();
  List* list = atomic::Acquire(latest);
  if (list == nullptr || *list != own) list = Allocate<List>(own).release();
  if (list == nullptr) return nullptr;
  atomic::Release(latest, list);
  *devices = list->data();
  *count = kept;
  return nullptr;
}

void InterposeOptions(void** table) {
  using namespace abi;
  Replace(table, kSetIntraOpNumThreads, [](Options* options, int threads) {
    Note(options, &Chosen::threads, threads);
    return real[kSetIntraOpNumThreads](options, threads);
  });
  Replace(table, kEnableProfiling, [](Options* options, Path prefix) {
    Note(options, &Chosen::profiles, true);
    return real[kEnableProfiling](options, prefix);
  });
  Replace(table, kDisableProfiling, [](Options* options) {
    Note(options, &Chosen::profiles, false);
    return real[kDisableProfiling](options);
  });
  Replace(table, kCloneSessionOptions, [](const Options* options, Options** copy) {
    Error* const failure = real[kCloneSessionOptions](options, copy);
    const Chosen* const own = failure == nullptr ? chosen.Find(options) : nullptr;
    if (Chosen* const place = own == nullptr ? nullptr : chosen.FindOrAdd(*copy)) *place = *own;
    return failure;
  });
  Replace(table, kReleaseSessionOptions, [](Options* options) {
    chosen.Remove(options);
    real[kReleaseSessionOptions](options);
  });
  if (!real.IsAtLeast(kPluginVersion)) return;
  Replace(table, kGetEpDevices, GetDevices);
  Replace(table, kSetEpSelectionPolicy, [](Options* options, int policy) {
    Note(options, &Chosen::has_policy, true);
    return real[kSetEpSelectionPolicy](options, policy);
  });
  Replace(table, kSetEpSelectionPolicyDelegate,
          [](Options* options, void* delegate, void* context) {
            Note(options, &Chosen::has_policy, true);
            return real[kSetEpSelectionPolicyDelegate](options, delegate, context);
          });
}

// The runtime has one table for all versions, and does not give its length.
std::array<void*, 2048> own_table;

constexpr abi::Base kOwnBase = {
    [](std::uint32_t version) -> void* const* {
      return As<const abi::Base>(real_base)->table(version) == nullptr ? nullptr : own_table.data();
    },
    [] { return real.version(); }};

Lock setting_up;

}  // namespace
}  // namespace opmeter::hooks::ort

using namespace opmeter;
using namespace opmeter::hooks::ort;

const OrtApiBase* opmeter_front_ort_interpose(const OrtApiBase* runtime,
                                              std::size_t (*words_from)(const void* address)) {
  if (atomic::Acquire(real_base) == nullptr) {
    const Result<Api> api = Api::Of(runtime);
    if (!api.ok()) return runtime;
    void* const* const table = As<const abi::Base>(runtime)->table(abi::kOldestVersion);
    const std::size_t words =
        std::min(words_from(static_cast<const void*>(table)), own_table.size());
    const Holding holding(setting_up);
    if (real_base == nullptr && words > abi::kRunAsync.index) {
      real = *api;
      std::copy_n(table, words, own_table.begin());
      InterposeSessions(own_table.data());
      InterposeOptions(own_table.data());
      InterposeRuns(own_table.data());
      atomic::Release(real_base, runtime);
    }
  }
  // A second copy of the runtime in one process is left alone.
  return runtime == atomic::Acquire(real_base) ? As<const OrtApiBase>(&kOwnBase) : runtime;
}
