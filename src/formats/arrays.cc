#include "formats/arrays.h"

#include "core/io/file.h"
#include "formats/numpy/numpy.h"
#include "formats/onnx/tensor.h"

namespace opmeter {

Result<std::vector<Tensor>> ReadArrays(const std::filesystem::path& path, std::uint64_t max_bytes) {
  OPMETER_ASSIGN(const MappedFile file, MappedFile::Open(path));
  OPMETER_TRY(RefuseLfsPointer(file.bytes()));
  if (numpy::IsNpz(file.bytes())) return numpy::ReadNpz(file.bytes(), max_bytes);
  if (file.bytes().size() > max_bytes)
    return TooLarge("the file is too large for this machine's memory");
  std::vector<Tensor> one(1);
  OPMETER_ASSIGN(one[0], path.extension() == ".pb" ? onnx::ReadTensor(file.bytes())
                                                   : numpy::ReadNpy(file.bytes()));
  return one;
}

}  // namespace opmeter
