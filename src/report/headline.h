#pragma once

#include <array>
#include <string>
#include <string_view>
#include <vector>

#include "analysis/summary.h"
#include "report/style.h"

namespace opmeter {

// A note for measurements on a device.
inline constexpr std::string_view kLatencyHasCopies =
    "latency includes the copies to and from the host";

inline constexpr std::string_view kDot = " · ";

// A label, and as many of the items as fit beside it.
std::string Row(std::string_view label, const std::vector<std::string>& items, const Style& style,
                std::size_t most_lines = 1, std::string_view separator = kDot);

// Such as "ONNX Runtime 1.32.0" and "model.onnx". They have not been through Printable.
std::string RuntimeTitle(const Source& source);
std::string FileTitle(const Source& source);
// Such as "governor schedutil", "61 °C" and "not throttled". They are printable.
std::vector<std::string> DescribeProcessor(const ProcessorState& processor);
// With as many of their folders as tell two files of one name apart.
std::array<std::string, 2> FileTitles(const Source& a, const Source& b);

// The file, the runtime and its settings, on one line.
std::string Title(const std::string& file, const Source& source, const Style& style);
// With no label, it is empty for a local machine that tells nothing of its state.
std::string MachineRow(const Source& source, const Style& style, std::string_view label = "");
std::string InputRows(const Source& source, const Style& style);

// The lines above the tables: what ran, on what, and how fast.
std::string RenderHeadline(const Summary& summary, const Style& style);

// The lines below them: how far the operator times can be trusted.
std::string RenderFootnotes(const Summary& summary, const Style& style);

// What ran where, if a backend took part of the model.
std::string RenderPartitions(const Summary& summary, const Style& style);

}  // namespace opmeter
