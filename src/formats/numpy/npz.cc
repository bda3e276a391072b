#include <fmt/format.h>
#include <zip.h>

#include <memory>

#include "formats/numpy/numpy.h"

namespace opmeter::numpy {
namespace {

using Archive = std::unique_ptr<zip_t, decltype(&zip_discard)>;

Status Damaged(const char* why) { return BadInput(fmt::format("this .npz is damaged ({})", why)); }

Result<Archive> OpenArchive(std::string_view bytes) {
  zip_error_t error;
  zip_error_init(&error);
  zip_source_t* source = zip_source_buffer_create(bytes.data(), bytes.size(), 0, &error);
  Archive archive(zip_open_from_source(source, ZIP_RDONLY, &error), zip_discard);
  if (archive) return archive;
  zip_source_free(source);
  Status status = Damaged(zip_error_strerror(&error));
  zip_error_fini(&error);
  return status;
}

Result<Tensor> ReadMember(zip_t* archive, const zip_stat_t& member) {
  const std::unique_ptr<zip_file_t, decltype(&zip_fclose)> file(
      zip_fopen_index(archive, member.index, 0), zip_fclose);
  if (!file) return Damaged(zip_strerror(archive));
  std::string bytes(member.size, '\0');
  // The checksum is tested by the read that finds the end.
  char extra = 0;
  if (zip_fread(file.get(), bytes.data(), bytes.size()) != static_cast<zip_int64_t>(bytes.size()) ||
      zip_fread(file.get(), &extra, 1) != 0) {
    return Damaged(zip_file_strerror(file.get()));
  }
  return ReadNpy(bytes);
}

}  // namespace

bool IsNpz(std::string_view bytes) { return bytes.starts_with("PK"); }

Result<std::vector<Tensor>> ReadNpz(std::string_view bytes, std::uint64_t max_bytes) {
  OPMETER_ASSIGN(const Archive archive, OpenArchive(bytes));
  std::vector<Tensor> tensors;
  for (zip_int64_t i = 0; i < zip_get_num_entries(archive.get(), 0); ++i) {
    zip_stat_t member;
    if (zip_stat_index(archive.get(), i, 0, &member) != 0)
      return Damaged(zip_strerror(archive.get()));
    if (member.size > max_bytes)
      return TooLarge("its arrays are too large for this machine's memory");
    max_bytes -= member.size;
    std::string_view name = member.name;
    if (name.ends_with(".npy")) name.remove_suffix(4);
    OPMETER_ASSIGN(Tensor tensor, ReadMember(archive.get(), member).WithContext(name));
    tensor.name = name;
    tensors.push_back(std::move(tensor));
  }
  return tensors;
}

}  // namespace opmeter::numpy
