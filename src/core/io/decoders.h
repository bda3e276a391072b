#pragma once

#include <memory>

#include "core/io/input.h"

namespace opmeter {

// Streams that were joined end to end read as one. A stream that is cut short gives what it has,
// and says so. One that unpacks to more than 256 MiB and 1,000 times its size is refused.
std::unique_ptr<ByteSource> DecodeGzip(Input packed);
std::unique_ptr<ByteSource> DecodeZstd(Input packed);

// UTF-16 with a byte-order mark, as UTF-8.
std::unique_ptr<ByteSource> DecodeUtf16(Input text);

}  // namespace opmeter
