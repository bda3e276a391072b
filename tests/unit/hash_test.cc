#include "base/hash.h"

#include <gtest/gtest.h>
#include <xxhash.h>

namespace opmeter {
namespace {

TEST(Hash, IsTheReferenceLibrarys) {
  std::string bytes;
  for (int size = 0; size < 200; bytes.push_back(static_cast<char>(37 * ++size)))
    ASSERT_EQ(Hash(bytes, size), XXH64(bytes.data(), bytes.size(), size)) << size;
}

}  // namespace
}  // namespace opmeter
