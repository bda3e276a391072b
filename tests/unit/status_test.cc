#include "base/status.h"

#include <gmock/gmock.h>

#include <cerrno>
#include <memory>

#include "base/result.h"

namespace opmeter {
namespace {

Result<std::unique_ptr<int>> Positive(int number) {
  OPMETER_CHECK(number > 0);
  return std::make_unique<int>(number);
}

Result<int> Sum(int a, int b) {
  OPMETER_ASSIGN(const auto first, Positive(a).WithContext("first"));
  OPMETER_ASSIGN(const auto second, Positive(b).WithContext("second"));
  return *first + *second;
}

TEST(Status, SuccessIsOneWordAndTakesNoContext) {
  static_assert(sizeof(Status) == sizeof(void*));
  const Status status = Status().WithContext("loading");
  EXPECT_TRUE(status.ok());
  EXPECT_EQ(status.code(), Code::kOk);
  EXPECT_EQ(status.message(), "");
}

TEST(Status, ContextRisesAndThePlaceStays) {
  const auto line = std::source_location::current().line() + 1;
  Status status(Code::kCrashed, Origin::kRuntime, "it fell");
  status = std::move(status).WithContext("run 3").WithContext("model.onnx");
  EXPECT_EQ(status.message(), "model.onnx: run 3: it fell");
  EXPECT_EQ(status.code(), Code::kCrashed);
  EXPECT_EQ(status.origin(), Origin::kRuntime);
  EXPECT_EQ(status.where().line(), line);
  EXPECT_THAT(status.where().file_name(), testing::EndsWith("status_test.cc"));
}

TEST(Status, ASystemErrorHasTheSystemsWords) {
  const Status status = SystemError(ENOENT, "cannot open it");
  EXPECT_EQ(status.message(), "cannot open it: No such file or directory");
  EXPECT_EQ(status.code(), Code::kNotFound);
  EXPECT_EQ(status.origin(), Origin::kSystem);
}

TEST(Result, PassesAValueOrTheFirstErrorWithItsCondition) {
  EXPECT_EQ(*Sum(2, 3), 5);
  EXPECT_EQ(Sum(2, 0).status().message(), "second: check failed: number > 0");
  EXPECT_EQ(Sum(0, 0).status().message(), "first: check failed: number > 0");
}

TEST(InvariantDeathTest, PrintsTheConditionAndAStack) {
  const int two = 2;
  EXPECT_DEATH(OPMETER_INVARIANT(two == 3),
               "status_test.cc:[0-9]+: broken invariant: two == 3\n  #0 .*unit_tests\\+0x.*#3 ");
  EXPECT_DEATH((void)*Sum(0, 0), "first: check failed");
}

}  // namespace
}  // namespace opmeter
