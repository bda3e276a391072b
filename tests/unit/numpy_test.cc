#include "formats/numpy/numpy.h"

#include <fmt/format.h>
#include <gmock/gmock.h>
#include <rapidcheck.h>

#include "core/tensor/elements.h"

namespace opmeter::numpy {
namespace {

using namespace std::string_literals;
using testing::ElementsAre;
using testing::HasSubstr;

std::string Npy(std::string_view type, std::string_view shape, std::string_view data,
                bool fortran = false) {
  const std::string header =
      fmt::format("{{'descr': '{}', 'fortran_order': {}, 'shape': ({}), }}\n", type,
                  fortran ? "True" : "False", shape);
  return "\x93NUMPY\x01\x00"s + static_cast<char>(header.size()) + '\0' + header +
         std::string(data);
}

std::vector<double> Values(const Tensor& tensor) {
  std::vector<double> values(tensor.bytes.size() / SizeOf(tensor.type));
  for (std::size_t i = 0; i < values.size(); ++i) values[i] = GetElement(tensor, i);
  return values;
}

TEST(Npy, ByteAndMemoryOrderAreUndone) {
  EXPECT_THAT(Values(*ReadNpy(Npy(">i2", "2,", "\x01\x00\xff\xfe"s))), ElementsAre(256, -2));
  EXPECT_THAT(Values(*ReadNpy(Npy("|u1", "2, 3", "\1\4\2\5\3\6", true))),
              ElementsAre(1, 2, 3, 4, 5, 6));
  EXPECT_THAT(Values(*ReadNpy(Npy("<f2", "", "\x00\x3e"s))), ElementsAre(1.5));
}

TEST(Npy, StringsLoseTheirPadding) {
  EXPECT_THAT(ReadNpy(Npy("<U2", "2,", "a\0\0\0\0\0\0\0\xe9\0\0\0b\0\0\0"s))->strings,
              ElementsAre("a", "éb"));
}

TEST(Npy, WhatCannotBeReadSaysWhy) {
  EXPECT_THAT(ReadNpy(Npy("|O", "1,", "")).status().message(), HasSubstr("pickled"));
  EXPECT_THAT(ReadNpy(Npy("<c8", "1,", "12345678")).status().message(), HasSubstr("'<c8'"));
  EXPECT_THAT(ReadNpy(Npy("<f4", "9999999999, 9999999999", "1234")).status().message(),
              HasSubstr("cut short"));
}

TEST(NpyProperty, DamageNeverGivesATensorOfTheWrongSize) {
  EXPECT_TRUE(rc::check([] {
    std::string file = Npy(">i2", "2, 3", "123456789012", true);
    const auto place = rc::gen::resize(100, rc::gen::inRange<std::size_t>(0, file.size()));
    file[*place] = *rc::gen::elementOf("0189-,()' U\0"s);
    const Result<Tensor> tensor =
        ReadNpy(*rc::gen::arbitrary<bool>() ? file : file.substr(0, *place));
    if (tensor.ok() && tensor->type != ElementType::kString) {
      RC_ASSERT(ByteSize(tensor->type, tensor->shape).value() == tensor->bytes.size());
    }
  }));
}

}  // namespace
}  // namespace opmeter::numpy
