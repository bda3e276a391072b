#include "analysis/compare/matching.h"

#include <fmt/format.h>
#include <gmock/gmock.h>

#include "core/graph/graph.h"
#include "profiles.h"

namespace opmeter {
namespace {

// Convolutions in the order in which they ran.
Profile Convolutions(const std::vector<SourceNode>& nodes) {
  Profile profile{.source = test::SourceOf("onnxruntime")};
  Aggregates& aggregates = profile.aggregates.emplace();
  for (SourceNode node : nodes) {
    node.type = "Conv";
    profile.operators.Add({.name = node.name,
                           .type = "Conv",
                           .link = Link::kLinked,
                           .source_nodes = {profile.source_nodes.Add(node)}});
    aggregates.times.Add({1, MeanNanos(1000), MeanNanos(1000)});
  }
  return profile;
}

// Such as "a=x b=y", for the layers that have a partner.
std::string PairsOf(const std::vector<SourceNode>& first, const std::vector<SourceNode>& second) {
  const std::array profiles = {Convolutions(first), Convolutions(second)};
  const std::array summaries = {*Summarise(profiles[0], {}), *Summarise(profiles[1], {})};
  const std::vector<Layer> a = LayersOf(profiles[0], summaries[0]);
  const std::vector<Layer> b = LayersOf(profiles[1], summaries[1]);
  std::vector<std::string> pairs;
  for (const Match& match : MatchLayers(a, b)) {
    if (match.by < MatchedBy::kFamily)
      pairs.push_back(a[match.layers[0][0]].op->name + "=" + b[match.layers[1][0]].op->name);
  }
  return fmt::format("{}", fmt::join(pairs, " "));
}

SourceNode Conv(std::string name, std::uint32_t flow, std::int64_t side, std::string scope = "") {
  return {.name = std::move(name),
          .scope = std::move(scope),
          .flow = flow,
          .weights = {8, 8, side, side}};
}

TEST(Matching, ParallelBranchesPairByTheGraphAndNotByTheirRunOrder) {
  EXPECT_EQ(PairsOf({Conv("a", 1, 3), Conv("b", 2, 3), Conv("c", 3, 3)},
                    {Conv("z", 3, 3), Conv("x", 1, 3), Conv("y", 2, 3)}),
            "a=x b=y c=z");
}

TEST(Matching, WeightsOfOtherShapesAreNoPair) {
  EXPECT_EQ(PairsOf({Conv("a", 1, 7), Conv("b", 2, 3), Conv("c", 3, 3), Conv("d", 4, 1)},
                    {Conv("w", 1, 7), Conv("z", 2, 1), Conv("x", 3, 3), Conv("y", 4, 3)}),
            "a=w b=x c=y d=z");
  EXPECT_EQ(PairsOf({Conv("a", 1, 3)}, {Conv("x", 1, 1)}), "");
}

TEST(Matching, EqualLayersOfWhichOneIsMissingAreLeftUnmatched) {
  EXPECT_EQ(PairsOf({Conv("a", 1, 7), Conv("b", 2, 3), Conv("c", 3, 3), Conv("d", 4, 3)},
                    {Conv("x", 1, 7), Conv("y", 2, 3), Conv("z", 3, 3)}),
            "a=x");
}

TEST(Matching, TheOrderOfAProductsOperandsDoesNotMoveItsBranches) {
  for (const auto& operands : {std::vector<std::string>{"gated", "up"}, {"up", "gated"}}) {
    Graph graph{.nodes = {{.type = "MatMul", .inputs = {"x"}, .outputs = {"up"}},
                          {.type = "MatMul", .inputs = {"x"}, .outputs = {"gate"}},
                          {.type = "Sigmoid", .inputs = {"gate"}, .outputs = {"gated"}},
                          {.type = "Mul", .inputs = operands, .outputs = {"y"}}},
                .outputs = {"y"}};
    NumberByFlow(graph);
    EXPECT_EQ(graph.nodes[1].flow, 1U);
    EXPECT_EQ(graph.nodes[0].flow, 3U);
  }
}

TEST(Matching, BothExportersSpellOneModule) {
  EXPECT_EQ(
      PairsOf({Conv("a", 1, 3, "/layer1/layer1.0/conv"), Conv("b", 2, 3, "/layer1/layer1.1/conv")},
              {Conv("y", 1, 3, "/layer1/1/conv"), Conv("x", 2, 3, "/layer1/0/conv")}),
      "a=x b=y");
}

TEST(Matching, ANumberedNameInAnotherModuleIsNoMatch) {
  EXPECT_EQ(PairsOf({Conv("node_1", 1, 3, "/stem"), Conv("node_2", 2, 3, "/head")},
                    {Conv("node_1", 1, 3, "/stem"), Conv("node_2", 2, 3, "/neck"),
                     Conv("node_3", 3, 3, "/head")}),
            "node_1=node_1 node_2=node_3");
}

}  // namespace
}  // namespace opmeter
