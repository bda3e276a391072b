#include "bridge.h"

#include <cstdio>

#include "base/result.h"

namespace {

opmeter::Result<int> Halve(int number) {
  OPMETER_CHECK(number % 2 == 0);
  return number / 2;
}

}  // namespace

int opmeter_test_halve(int number, char* message, size_t size) {
  const opmeter::Result<int> half = Halve(number).WithContext("halving");
  std::snprintf(message, size, "%s", half.status().message().data());
  return half.ok() ? *half : -1;
}
