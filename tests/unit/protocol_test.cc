#include <gmock/gmock.h>

#include <cmath>
#include <sstream>

#include "agent/protocol/encoding.h"
#include "measure/target/replies.h"

namespace opmeter {
namespace {

using namespace std::chrono_literals;

std::string Encoded(const agent::Reply& reply) {
  std::stringbuf bytes;
  agent::Encode(reply, bytes);
  return bytes.str();
}

std::optional<agent::Reply> Decoded(const std::string& bytes) {
  std::stringbuf buffer(bytes);
  return agent::Decode<agent::Reply>(buffer);
}

bool IsReplyTo(const agent::Reply& reply, agent::WorkerRequest request) {
  return IsSound(reply, agent::AskWorker{{}, std::move(request)});
}

TEST(Protocol, AMessageThatIsCutShortIsRefused) {
  const std::string bytes = Encoded(agent::Outputs{{{"y", ElementType::kInt8, {3}, "abc"}}});
  EXPECT_EQ(Encoded(Decoded(bytes).value_or(agent::Done())), bytes);
  for (std::size_t size = 0; size < bytes.size(); ++size)
    EXPECT_FALSE(Decoded(bytes.substr(0, size)));
}

TEST(Protocol, AClaimedSizeIsNotAllocated) {
  for (const agent::Reply& reply :
       {agent::Reply(agent::Printed{}), agent::Reply(agent::Outputs{})}) {
    std::string bytes = Encoded(reply);
    bytes.back() = 1;
    EXPECT_FALSE(Decoded(bytes));
  }
}

TEST(Protocol, AReplyMustBeOfItsRequest) {
  const agent::Timings two{{1ms, 1ms}};
  EXPECT_TRUE(IsReplyTo(two, agent::RunMany{2}));
  EXPECT_TRUE(IsReplyTo(two, agent::RunMany{3, 1s}));
  EXPECT_FALSE(IsReplyTo(two, agent::RunMany{3}));
  EXPECT_FALSE(IsReplyTo(two, agent::RunMany{1}));
  EXPECT_FALSE(IsReplyTo(two, agent::GiveOutputs{}));
  EXPECT_FALSE(IsReplyTo(agent::Batch{two}, agent::RunMany{2}));
  EXPECT_TRUE(IsSound(two, agent::RunEach{{}, {7, 7}}));
  EXPECT_FALSE(IsSound(two, agent::RunEach{{}, {7}}));
}

TEST(Protocol, ImpossibleValuesAreRefused) {
  const auto is_output = [](Tensor tensor) {
    return IsReplyTo(agent::Outputs{{std::move(tensor)}}, agent::GiveOutputs{});
  };
  EXPECT_TRUE(is_output({"y", ElementType::kInt16, {2}, "abcd"}));
  EXPECT_FALSE(is_output({"y", ElementType::kInt16, {3}, "abcd"}));
  EXPECT_FALSE(is_output({"y", ElementType::kString, {1}}));
  EXPECT_FALSE(is_output({"y", ElementType::kInt8, {0, INT64_MAX, 4}}));
  EXPECT_FALSE(IsReplyTo(agent::Timings{{-1ms}}, agent::RunMany{1}));
  EXPECT_FALSE(IsReplyTo(agent::Failure{Code::kOk}, agent::RunMany{1}));
  EXPECT_FALSE(IsSound(agent::MachineFacts{.cores = 0}, agent::Hello{}));
  EXPECT_FALSE(IsSound(agent::MachineFacts{.cores = 1, .processor = {"", NAN}}, agent::Hello{}));
}

}  // namespace
}  // namespace opmeter
