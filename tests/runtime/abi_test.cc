// Holds each slot of our ABI declaration to what the real library does when it is called.
// The environment names the library, a plugin, a model of y = -x with x [batch, 2], and a folder.
#include "runtimes/onnxruntime/abi.h"

#include <gmock/gmock.h>

#include <array>
#include <cstdlib>
#include <filesystem>
#include <span>

#include "runtimes/onnxruntime/agent/library.h"

namespace opmeter::onnxruntime {
namespace {

using namespace abi;
using testing::ContainsRegex;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::StrEq;

std::string Given(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

class Abi : public testing::Test {
 protected:
  void Call(auto slot, auto... arguments) {
    const Status status = library.Call(slot, arguments...);
    ASSERT_TRUE(status.ok()) << "slot " << slot.index << ": " << status.message();
  }
  std::string Refusal(auto slot, auto... arguments) {
    return std::string(library.Call(slot, arguments...).message());
  }
  Owned<abi::Session> Load() {
    return *library.Create(kReleaseSession, kCreateSession, library.env(), Given("MODEL").c_str(),
                           options.get());
  }
  std::string Take(char* text) {
    std::string copy = text;
    Call(kAllocatorFree, library.allocator(), text);
    return copy;
  }
  std::span<float, 2> Floats(Value* value) {
    void* data = nullptr;
    Call(kGetTensorMutableData, value, &data);
    return std::span<float, 2>(static_cast<float*>(data), 2);
  }
  Owned<Value> Tensor(int type) {
    const std::array<std::int64_t, 2> shape = {1, 2};
    return *library.Create(kReleaseValue, kCreateTensorAsOrtValue, library.allocator(),
                           shape.data(), 2, type);
  }
  void ExpectItNegates(abi::Session* session, const RunOptions* how) {
    const Owned<Value> input = Tensor(1);
    std::ranges::copy(std::array{1.5F, -2.0F}, Floats(input.get()).begin());
    const Value* given = input.get();
    const char* x = "x";
    const char* y = "y";
    Value* output = nullptr;
    Call(kRun, session, how, &x, &given, 1, &y, 1, &output);
    EXPECT_THAT(Floats(output), ElementsAre(-1.5F, 2.0F));
    library[kReleaseValue](output);
  }
  bool HasFileStarting(std::string_view prefix) {
    return std::ranges::any_of(std::filesystem::directory_iterator(folder), [&](const auto& file) {
      return file.path().filename().native().starts_with(prefix) && file.file_size() > 0;
    });
  }

  Library library = *Library::Open(Given("LIBRARY"));
  Owned<Options> options = *library.Create(kReleaseSessionOptions, kCreateSessionOptions);
  std::string folder = Given("FOLDER");
};

TEST_F(Abi, ErrorsCarryTheirCodeAndText) {
  const auto session =
      library.Create(kReleaseSession, kCreateSession, library.env(), "absent.onnx", options.get());
  EXPECT_EQ(session.status().code(), Code::kBadInput);
  EXPECT_EQ(session.status().origin(), Origin::kRuntime);
  EXPECT_THAT(session.status().message(), HasSubstr("absent.onnx"));
}

TEST_F(Abi, ASessionDescribesItself) {
  const auto session = Load();
  std::size_t count = 0;
  Call(kSessionGetInputCount, session.get(), &count);
  EXPECT_EQ(count, 1);
  Call(kSessionGetOutputCount, session.get(), &count);
  EXPECT_EQ(count, 2);
  char* name = nullptr;
  Call(kSessionGetInputName, session.get(), 0, library.allocator(), &name);
  EXPECT_EQ(Take(name), "x");
  Call(kSessionGetOutputName, session.get(), 0, library.allocator(), &name);
  EXPECT_EQ(Take(name), "y");

  const auto info = *library.Create(kReleaseTypeInfo, kSessionGetInputTypeInfo, session.get(), 0);
  const TensorInfo* tensor = nullptr;
  int type = 0;
  std::array<std::int64_t, 2> sizes{};
  std::array<const char*, 2> names{};
  Call(kCastTypeInfoToTensorInfo, info.get(), &tensor);
  Call(kGetTensorElementType, tensor, &type);
  Call(kGetDimensionsCount, tensor, &count);
  Call(kGetDimensions, tensor, sizes.data(), 2);
  Call(kGetSymbolicDimensions, tensor, names.data(), 2);
  EXPECT_EQ(type, 1);
  EXPECT_EQ(count, 2);
  EXPECT_THAT(sizes, ElementsAre(-1, 2));
  EXPECT_THAT(names, ElementsAre(StrEq("batch"), StrEq("")));
}

TEST_F(Abi, ASessionRunsAndWritesItsFiles) {
  Call(kSetOptimizedModelFilePath, options.get(), (folder + "/graph.onnx").c_str());
  Call(kEnableProfiling, options.get(), (folder + "/session").c_str());
  const auto session = Load();
  ExpectItNegates(session.get(), nullptr);
  char* file = nullptr;
  Call(kSessionEndProfiling, session.get(), library.allocator(), &file);
  EXPECT_THAT(Take(file), testing::StartsWith(folder + "/session"));
  EXPECT_TRUE(HasFileStarting("session"));
  EXPECT_TRUE(HasFileStarting("graph.onnx"));
}

TEST_F(Abi, ThreadsAreStarted) {
  const auto threads = [] {
    return std::ranges::distance(std::filesystem::directory_iterator("/proc/self/task"));
  };
  Call(kSetIntraOpNumThreads, options.get(), 6);
  const auto before = threads();
  const auto session = Load();
  EXPECT_EQ(threads() - before, 5);
}

TEST_F(Abi, SettersRefuseWhatOnlyTheyWould) {
  const std::array<const char*, 3> three = {"a", "b", "c"};
  EXPECT_THAT(Refusal(kSetSessionGraphOptimizationLevel, options.get(), 7),
              HasSubstr("optimization_level"));
  EXPECT_THAT(Refusal(kAddSessionConfigEntry, options.get(), "", "1"), HasSubstr("Config key"));
  EXPECT_THAT(Refusal(kRegisterCustomOpsLibrary, options.get(), "/absent.so"),
              HasSubstr("absent.so"));
  EXPECT_THAT(Refusal(kAppendExecutionProvider, options.get(), "Nonsense", nullptr, nullptr, 0),
              HasSubstr("provider name"));
  EXPECT_THAT(Refusal(kFillStringTensor, Tensor(8).get(), three.data(), 3),
              HasSubstr("tensor size"));
  Call(kFillStringTensor, Tensor(8).get(), three.data(), 2);
}

TEST_F(Abi, ProvidersAreListed) {
  char** names = nullptr;
  int count = 0;
  Call(kGetAvailableProviders, &names, &count);
  EXPECT_THAT(std::span(names, count), testing::Contains(StrEq("CPUExecutionProvider")));
  Call(kReleaseAvailableProviders, names, count);
}

// A CPU build keeps these slots, and says whose they are.
TEST_F(Abi, GpuSlotsBelongToTheirProviders) {
  for (const auto& [slots, name] :
       {std::pair(kCuda, "CUDA"), std::pair(kTensorRt, "Tensor[Rr][Tt]"), std::pair(kCann, "CANN"),
        std::pair(kDnnl, "DNN|Dnnl"), std::pair(kRocm, "ROC[Mm]")}) {
    ProviderOptions* own = nullptr;
    EXPECT_THAT(Refusal(slots.create, &own), ContainsRegex(name));
    EXPECT_THAT(Refusal(slots.update, own, nullptr, nullptr, 0), ContainsRegex(name));
  }
}

TEST_F(Abi, OneRunIsProfiled) {
  if (!library.IsAtLeast(kRunProfilingVersion)) GTEST_SKIP();
  const auto how = *library.Create(kReleaseRunOptions, kCreateRunOptions);
  Call(kRunOptionsEnableProfiling, how.get(), (folder + "/single").c_str());
  ExpectItNegates(Load().get(), how.get());
  EXPECT_TRUE(HasFileStarting("single"));
}

TEST_F(Abi, APluginOffersItsDevice) {
  if (!library.IsAtLeast(kPluginVersion)) GTEST_SKIP();
  Call(kRegisterExecutionProviderLibrary, library.env(), "webgpu", Given("PLUGIN").c_str());
  const Device* const* devices = nullptr;
  std::size_t count = 0;
  Call(kGetEpDevices, library.env(), &devices, &count);
  std::vector<std::string> names;
  for (const Device* device : std::span(devices, count))
    names.emplace_back(library[kEpDeviceName](device));
  EXPECT_THAT(names, testing::IsSupersetOf({"CPUExecutionProvider", "WebGpuExecutionProvider"}));
  EXPECT_EQ(library[kHardwareDeviceType](library[kEpDeviceHardware](devices[0])), 0);
  EXPECT_THAT(library[kGetKeyValue](library[kEpDeviceMetadata](devices[0]), "version"),
              ContainsRegex("^1\\."));
  Call(kAppendExecutionProviderDevices, options.get(), library.env(), devices, 1, nullptr, nullptr,
       0);
}

TEST(TidyMessage, DropsSourcePlacesAndSignatures) {
  EXPECT_EQ(
      TidyMessage(
          "Status Message: /src/ops.h:45 void ns::F(const A&, B (*)(int)) const [with T = X[2]] "
          "n == 1 was false. Bad size.\n"),
      "Status Message: n == 1 was false. Bad size");
  EXPECT_EQ(TidyMessage("helper.h:35 ComputeShape Bad (really) bad"),
            "ComputeShape Bad (really) bad");
  EXPECT_EQ(TidyMessage("/a.cc:1 f(unclosed"), "f(unclosed");
}

}  // namespace
}  // namespace opmeter::onnxruntime
