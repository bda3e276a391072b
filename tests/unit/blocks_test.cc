#include "analysis/blocks.h"

#include <gmock/gmock.h>

namespace opmeter {
namespace {

using testing::ElementsAre;
using testing::Pair;

std::vector<std::pair<std::string, std::size_t>> FoldsOf(const std::vector<Foldable>& rows) {
  std::vector<std::pair<std::string, std::size_t>> all;
  for (const Fold& fold : FoldBlocks(rows)) all.emplace_back(fold.pattern, fold.members.size());
  return all;
}

TEST(Blocks, FoldOnTheNumberThatMostRowsDifferIn) {
  EXPECT_THAT(FoldsOf({{"/h.0/mlp.0/MatMul"},
                       {"/h.1/mlp.0/MatMul"},
                       {"/h.0/mlp.2/MatMul"},
                       {"/h.10/mlp.0/MatMul"},
                       {"/h.1/mlp.2/MatMul"},
                       {"/h.10/mlp.2/MatMul"}}),
              ElementsAre(Pair("/h.*/mlp.0/MatMul", 3), Pair("/h.*/mlp.2/MatMul", 3)));
}

TEST(Blocks, ARepeatedPartOfThePathFoldsAsOne) {
  EXPECT_THAT(FoldsOf({{"/b.0/b.0.attn/Add"}, {"/b.1/b.1.attn/Add"}}),
              ElementsAre(Pair("/b.*/b.*.attn/Add", 2)));
}

TEST(Blocks, ANodesCounterIsNoBlock) {
  EXPECT_THAT(FoldsOf({{"MatMul_1"}, {"MatMul_2"}, {"p2o.Conv.1"}, {"p2o.Conv.2"}}),
              testing::Each(Pair(testing::_, 1)));
}

TEST(Blocks, RowsMustHaveOneTypeAndMostlyOneShape) {
  EXPECT_THAT(FoldsOf({{"/f.0/x", "Conv"}, {"/f.1/x", "Relu"}}), testing::SizeIs(2));
  EXPECT_THAT(FoldsOf({{"/f.0/x", "", "8"}, {"/f.1/x", "", "16"}, {"/f.2/x", "", "32"}}),
              testing::SizeIs(3));
  EXPECT_THAT(FoldsOf({{"/f.0/x", "", "8"}, {"/f.1/x", "", "16"}, {"/f.2/x", "", "8"}}),
              ElementsAre(Pair("/f.*/x", 3)));
}

TEST(Blocks, OneThatIsFarFromItsSiblingsIsPointedOut) {
  using namespace std::chrono_literals;
  const auto odd_among = [](std::initializer_list<Nanos> times) {
    Profile profile{.aggregates = Aggregates{.runs = 10}};
    for (const Nanos time : times) {
      profile.operators.Add(
          {"/h." + std::to_string(profile.operators.size()) + "/MatMul", "MatMul"});
      profile.aggregates->times.Add({1, time, time});
    }
    const Summary summary = *Summarise(profile, {});
    const std::optional<OddBlock>& odd = summary.layers.at(0).odd;
    return odd ? summary.operators[odd->row].name : "";
  };
  EXPECT_EQ(odd_among({1000us, 1100us, 2000us, 950us}), "/h.2/MatMul");
  EXPECT_EQ(odd_among({1000us, 1100us, 1050us, 100us}), "/h.3/MatMul");
  EXPECT_EQ(odd_among({1000us, 1100us, 1300us, 950us}), "");
}

}  // namespace
}  // namespace opmeter
