#pragma once

#include <string>

// The protobufs that opmeter gives to TensorFlow.
namespace opmeter::tensorflow {

struct SessionChoices {
  int threads = 0;  // Within an operator. 0 is TensorFlow's own choice.
  bool optimises = true;
  bool uses_gpu = false;
};

std::string ConfigProto(const SessionChoices& choices);

inline constexpr const char* kIdleInput = "x:0";
inline constexpr const char* kIdleOutput = "y:0";

// A GraphDef that is a chain of operators on one float.
std::string IdleGraph(int operators);

}  // namespace opmeter::tensorflow
