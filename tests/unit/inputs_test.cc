#include "measure/inputs/inputs.h"

#include <gmock/gmock.h>

#include <variant>

#include "core/tensor/elements.h"
#include "measure/inputs/shapes.h"

namespace opmeter {
namespace {

using enum ElementType;
using testing::ElementsAre;
using testing::HasSubstr;

TensorSpec Spec(std::string name, ElementType type,
                const std::vector<std::variant<int, const char*>>& sizes) {
  TensorSpec spec{std::move(name), type};
  for (const auto& size : sizes) {
    const int* fixed = std::get_if<int>(&size);
    spec.dimensions.push_back(fixed != nullptr ? Dimension{*fixed}
                                               : Dimension{{}, std::get<const char*>(size)});
  }
  return spec;
}

std::vector<std::string> Described(const std::vector<TensorSpec>& specs,
                                   const InputRequest& request = {}) {
  const Inputs inputs = *MakeInputs(specs, {}, request);
  std::vector<std::string> rows;
  rows.reserve(inputs.facts.size());
  for (const InputFacts& input : inputs.facts)
    rows.push_back(FormatShape(input.shape) + " " + input.values);
  return rows;
}

TEST(Inputs, ADecoderStartsWithAnEmptyCache) {
  const std::vector<TensorSpec> specs = {
      Spec("input_ids", kInt64, {"batch_size", "sequence_length"}),
      Spec("attention_mask", kInt64, {"batch_size", "past_sequence_length + 1"}),
      Spec("position_ids", kInt64, {"batch_size", "sequence_length"}),
      Spec("past_key_values.0.key", kFloat16, {"batch_size", 3, "past_sequence_length", 64}),
      Spec("use_cache_branch", kBool, {1})};
  EXPECT_THAT(Described(specs), ElementsAre("1x128 random integers below 100", "1x128 all 1",
                                            "1x128 positions from 0", "1x3x0x64 all 0", "1 all 0"));
  EXPECT_EQ(
      Described(specs, {.dimensions = {{"sequence_length", 1}, {"past_sequence_length", 40}}})[1],
      "1x41 all 1");
}

TEST(Inputs, APastLengthChoosesTheCachedBranchAndOneNewToken) {
  const std::vector<TensorSpec> specs = {
      Spec("input_ids", kInt64, {"batch_size", "decoder_sequence_length"}),
      Spec("past_key_values.0.key", kFloat32, {"batch_size", 3, "past_sequence_length", 64}),
      Spec("use_cache_branch", kBool, {1})};
  EXPECT_THAT(Described(specs, {.dimensions = {{"past_sequence_length", 40}}}),
              ElementsAre("1x1 random integers below 100", "1x3x40x64 all 0", "1 all 1"));
}

TEST(Inputs, AHeadsWidthIsNoPastLength) {
  const TensorSpec cache = Spec("past_key_values.0.key", kFloat32,
                                {"batch_size", 3, "past_sequence_length", "kv_cache_dim"});
  EXPECT_THAT(Described({cache}, {.dimensions = {{"kv_cache_dim", 32}}}),
              ElementsAre("1x3x0x32 all 0"));
}

TEST(Inputs, ACachesLengthIsAPastLengthByAnyName) {
  const TensorSpec ids = Spec("input_ids", kInt64, {1, "seq"});
  EXPECT_THAT(
      Described({ids, Spec("past", kFloat32, {"bh", "ctx", 64})}, {.dimensions = {{"ctx", 9}}}),
      ElementsAre(HasSubstr("1x1 "), "1x9x64 all 0"));
  EXPECT_THAT(Described({ids, Spec("k_cache", kFloat32, {1, 2, "kv_len", 64})},
                        {.dimensions = {{"kv_len", 9}}}),
              ElementsAre(HasSubstr("1x1 "), "1x2x9x64 all 0"));
}

TEST(Inputs, AnEncodersOutputIsNoRecurrentState) {
  EXPECT_THAT(Described({Spec("last_hidden_state", kFloat32, {"", "", 8})}),
              ElementsAre("1x128x8 random in [0, 1)"));
}

TEST(Inputs, SpeechModelsGetARateALengthAndAState) {
  EXPECT_THAT(Described({Spec("audio", kFloat32, {"", ""}), Spec("audioLens", kInt64, {""}),
                         Spec("sr", kInt64, {}), Spec("h", kFloat32, {2, "", 64}),
                         Spec("speed", kFloat32, {1})}),
              ElementsAre("1x16000 random in [0, 1)", "1 all 16000", "scalar all 16000",
                          "2x1x64 all 0", "1 all 1"));
}

TEST(Inputs, ImagesInEitherLayout) {
  EXPECT_THAT(Described({Spec("a", kUint8, {"", "?", "?", 3}),
                         Spec("b", kFloat32, {"d0", "d1", "d2", "d3"})}),
              ElementsAre("1x224x224x3 random integers below 256", "1x3x224x224 random in [0, 1)"));
}

TEST(Inputs, AGivenShapeSetsTheSameSizesElsewhere) {
  const std::vector<TensorSpec> specs = {Spec("ids", kInt64, {"b", "s"}),
                                         Spec("mask", kInt64, {"b", "s"}),
                                         Spec("token_type_ids", kInt64, {"", ""})};
  const ChosenShapes chosen = *ChooseShapes(specs, {.shapes = {{"ids", {4, 9}}}});
  EXPECT_THAT(chosen.shapes, testing::Each(ElementsAre(4, 9)));
  EXPECT_THAT(chosen.guessed, ElementsAre(InputFlag{"--shape", "token_type_ids", "4x9"}));
}

TEST(Inputs, IdsStayInsideTheTableThatTheyIndex) {
  const Graph graph{.nodes = {{.type = "Cast", .inputs = {"ids"}, .outputs = {"wide"}},
                              {.type = "Gather", .inputs = {"table", "wide"}, .outputs = {"rows"}}},
                    .constants = {{"table", {7, 300}}}};
  const Tensor ids = MakeInputs({Spec("ids", kInt32, {1, 500})}, {graph}, {})->tensors[0];
  std::set<double> seen;
  for (std::size_t i = 0; i < 500; ++i) seen.insert(GetElement(ids, i));
  EXPECT_THAT(seen, ElementsAre(0, 1, 2, 3, 4, 5, 6));
}

TEST(Inputs, TheSeedDecidesTheValues) {
  const auto values = [](std::uint64_t seed) {
    return MakeInputs({Spec("x", kBfloat16, {64})}, {}, {.seed = seed})->tensors[0].bytes;
  };
  EXPECT_EQ(values(1), values(1));
  EXPECT_NE(values(1), values(2));
}

TEST(Inputs, AWrongFlagSaysWhatTheModelHas) {
  const auto error = [](const InputRequest& request) {
    return std::string(MakeInputs({Spec("x", kFloat32, {"n", 3})}, {}, request).status().message());
  };
  EXPECT_EQ(error({.shapes = {{"y", {1}}}}), "the model has no input y; its inputs are x");
  EXPECT_EQ(error({.shapes = {{"x", {1, 4}}}}),
            "input x has the shape [n, 3], which 1x4 does not fit");
  EXPECT_EQ(error({.dimensions = {{"m", 1}}}), "--dim m: the model's dynamic dimensions are n");
  EXPECT_THAT(error({.shapes = {{"x", {1, 3}}}, .dimensions = {{"n", 2}}}), HasSubstr("disagrees"));
  EXPECT_THAT(error({.dimensions = {{"n", std::int64_t{1} << 62}}}),
              HasSubstr("too large for memory"));
}

TEST(Inputs, ASuggestedFlagIsSafeToPaste) {
  EXPECT_EQ((InputFlag{"--dim", "a/b:0", "1"}.Text()), "--dim a/b:0=1");
  EXPECT_EQ((InputFlag{"--dim", "it's $(x)", "1"}.Text()), R"(--dim 'it'\''s $(x)=1')");
}

}  // namespace
}  // namespace opmeter
