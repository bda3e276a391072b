#pragma once

#include <map>
#include <string>
#include <vector>

#include "core/profile/machine.h"

namespace opmeter {

// One runtime as it is installed here. What could not be learnt is empty.
struct RuntimeDiagnosis {
  std::string name;
  std::string problem;  // Why it cannot be used, and the remedy.
  std::string version;
  std::string library;
  std::string found_in;
  std::vector<std::string> backends;            // Built in, and not among `unusable`.
  std::map<std::string, std::string> devices;   // By backend name, where the backend names one.
  std::map<std::string, std::string> unusable;  // Why each such backend cannot load a model.
  std::map<std::string, std::string> plugins;   // Their libraries, by backend name.
};

struct Diagnosis {
  std::string machine;
  std::string target;  // As in Source.
  ProcessorState processor;
  std::map<std::string, std::string> agents;  // The files that the desk can send, by system.
  std::vector<RuntimeDiagnosis> runtimes;
};

}  // namespace opmeter
