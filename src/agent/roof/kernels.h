#pragma once

#include <cstddef>

// Loops that go as fast as this processor can, in the widest instructions that it has.
namespace opmeter::roof {

const char* Instructions();

// Each multiplies and adds in registers for some microseconds, and gives the FLOPs that it did.
double MultiplyFloat32();
double MultiplyFloat64();
// It gives 0 where a runtime has faster instructions than this knows.
double MultiplyInt8();

// Each gives the bytes that it moved. `data` and `count` are multiples of kBlock floats.
inline constexpr std::size_t kBlock = 512;
double Read(float* data, std::size_t count);
double Copy(float* data, std::size_t count);  // One half to the other.

}  // namespace opmeter::roof
