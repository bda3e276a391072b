#pragma once

#include <set>
#include <string>

#include "runtimes/onnxruntime/desk/onnx_file.h"
#include "runtimes/workshop.h"

// What a model shows to those who deploy it: its inputs, outputs, opsets and metadata.
namespace opmeter::onnx {

// Of the operators that the model uses, other than the standard one.
std::set<std::string> DomainsOf(stored::Model& model);

// These two say whether they changed the model.
bool MakeInitializersConstant(stored::Model& model);
bool FixSizes(const Ingredients& ingredients, stored::Model& model);

// So that a simplifier cannot take an input's default for a constant. TakeGraph puts them back.
void RemoveDefaults(stored::Model& model);

// By type, less those that the runtime drops as it loads the model.
std::map<std::string, int> CountOperators(stored::Model& model);

// Replaces the model's nodes and weights with those that a tool has made of them, and keeps the
// rest. It is an error if they need more than the flag in `allowed` allows.
Status TakeGraph(stored::Model made, std::string_view allowed, stored::Model& model);

}  // namespace opmeter::onnx
