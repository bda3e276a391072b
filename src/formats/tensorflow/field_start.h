#pragma once

#include <google/protobuf/io/coded_stream.h>

#include <algorithm>
#include <cstdint>
#include <string_view>

namespace opmeter::tensorflow {

// A protobuf has no mark, so it is known by how it starts.
struct FieldStart {
  std::string_view value;  // As much of it as there is.
  std::string_view rest;
};

// The string or message with this field number, if `bytes` starts with one.
inline FieldStart LeadingField(std::string_view bytes, std::uint32_t number) {
  constexpr std::uint32_t kLengthDelimited = 2;
  google::protobuf::io::CodedInputStream stream(reinterpret_cast<const std::uint8_t*>(bytes.data()),
                                                static_cast<int>(bytes.size()));
  std::uint32_t length = 0;
  if (stream.ReadTag() != (number << 3 | kLengthDelimited) || !stream.ReadVarint32(&length)) {
    return {};
  }
  bytes.remove_prefix(stream.CurrentPosition());
  return {bytes.substr(0, length), bytes.substr(std::min<std::size_t>(length, bytes.size()))};
}

}  // namespace opmeter::tensorflow
