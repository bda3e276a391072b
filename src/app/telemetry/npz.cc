// The in-app library links no zip library, so this file writes a simple zip archive itself.
#include "app/telemetry/npz.h"

#include <array>
#include <cinttypes>
#include <cstdint>
#include <cstring>
#include <utility>

#include "base/os_files.h"

namespace opmeter::telemetry {
namespace {

// It takes eight bytes a step, since the app's caller waits for it.
class Crc32 {
 public:
  Crc32() {
    for (std::uint32_t byte = 0; byte < 256; ++byte) {
      std::uint32_t crc = byte;
      for (auto& table : tables_) {
        for (int bit = 0; bit < 8; ++bit) crc = crc >> 1 ^ (crc & 1) * 0xedb88320;
        table[byte] = crc;
      }
    }
  }

  std::uint32_t Of(std::string_view bytes, std::uint32_t so_far = 0) const {
    std::uint32_t crc = ~so_far;
    for (std::uint64_t word = 0; bytes.size() >= sizeof word; bytes.remove_prefix(sizeof word)) {
      std::memcpy(&word, bytes.data(), sizeof word);
      word ^= std::exchange(crc, 0);
      for (std::size_t i = 0; i < sizeof word; ++i) crc ^= tables_[7 - i][word >> 8 * i & 0xff];
    }
    for (const char byte : bytes)
      crc = tables_[0][(crc ^ static_cast<unsigned char>(byte)) & 0xff] ^ crc >> 8;
    return ~crc;
  }

 private:
  std::array<std::array<std::uint32_t, 256>, 8> tables_{};
};

// Little-endian, as the machine is.
void Put(TextBuffer& bytes, std::uint64_t number, std::size_t size) {
  bytes.Append({reinterpret_cast<const char*>(&number), size});
}

TextBuffer NpyHeader(const opmeter_front_tensor& tensor) {
  constexpr std::size_t kBeforeText = 10;
  TextBuffer text;
  text.Print("{'descr': '%s', 'fortran_order': False, 'shape': (", tensor.type);
  for (const std::int64_t size : std::span(tensor.shape, tensor.rank))
    text.Print("%" PRId64 ",", size);
  text.Append(")}");
  text.Print("%*s\n", static_cast<int>(63 - (kBeforeText + text.view().size()) % 64), "");
  TextBuffer header({"\x93NUMPY\x01\x00", 8});
  Put(header, text.view().size(), 2);
  return std::move(header.Append(text.view()));
}

}  // namespace

Status WriteNpz(int file, std::span<const opmeter_front_tensor> tensors) {
  const Crc32 crc;
  TextBuffer directory;
  std::size_t offset = 0;
  for (const opmeter_front_tensor& tensor : tensors) {
    const TextBuffer name = std::move(TextBuffer(tensor.name).Append(".npy"));
    const TextBuffer header = NpyHeader(tensor);
    const std::string_view values(static_cast<const char*>(tensor.bytes), tensor.size);
    // The fields that an entry and its line in the directory share.
    TextBuffer fields;
    Put(fields, 20, 2);       // The version of zip that it needs.
    Put(fields, 1 << 11, 2);  // The name is UTF-8.
    Put(fields, 0, 4);        // It is not compressed, and is from midnight
    Put(fields, 33, 2);       // on 1980-01-01.
    Put(fields, crc.Of(values, crc.Of(header.view())), 4);
    Put(fields, header.view().size() + values.size(), 4);
    Put(fields, header.view().size() + values.size(), 4);
    Put(fields, name.view().size(), 4);

    TextBuffer entry("PK\x03\x04");
    entry.Append(fields.view()).Append(name.view()).Append(header.view());
    OPMETER_TRY(os::Write(file, entry.view()));
    OPMETER_TRY(os::Write(file, values));
    Put(directory.Append("PK\x01\x02"), 20, 2);
    Put(directory.Append(fields.view()), 0, 8);
    Put(directory, 0, 2);
    Put(directory, offset, 4);
    directory.Append(name.view());
    offset += entry.view().size() + values.size();
  }
  const std::size_t directory_size = directory.view().size();
  Put(directory.Append("PK\x05\x06"), 0, 4);
  Put(directory, tensors.size(), 2);
  Put(directory, tensors.size(), 2);
  Put(directory, directory_size, 4);
  Put(directory, offset, 6);
  return os::Write(file, directory.view());
}

}  // namespace opmeter::telemetry
