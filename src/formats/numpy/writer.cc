#include <fmt/format.h>
#include <simdjson.h>
#include <zip.h>

#include <algorithm>
#include <boost/locale/encoding_utf.hpp>
#include <memory>

#include "formats/numpy/numpy.h"

namespace opmeter::numpy {
namespace {

struct Array {
  std::string type;  // Such as "<f4".
  std::string bytes;
};

template <typename Text>
Array Padded(std::string_view kind, std::vector<Text> texts) {
  std::size_t longest = 1;
  for (const Text& text : texts) longest = std::max(longest, text.size());
  Array array{fmt::format("{}{}", kind, longest)};
  for (Text& text : texts) {
    text.resize(longest);
    array.bytes.append(reinterpret_cast<const char*>(text.data()), longest * sizeof text[0]);
  }
  return array;
}

Array OfStrings(const std::vector<std::string>& strings) {
  std::vector<std::u32string> wide;
  for (const std::string& text : strings) {
    if (!simdjson::validate_utf8(text)) return Padded("|S", strings);
    wide.push_back(boost::locale::conv::utf_to_utf<char32_t>(text));
  }
  return Padded("<U", std::move(wide));
}

Array ArrayOf(const Tensor& tensor) {
  if (tensor.type == ElementType::kString) return OfStrings(tensor.strings);
  if (tensor.type == ElementType::kBfloat16) {
    Array array{"<f4"};
    for (std::size_t i = 0; i < tensor.bytes.size(); i += 2)
      array.bytes.append(2, '\0').append(tensor.bytes, i, 2);
    return array;
  }
  // The kinds b, i, u and f are the first letters of NumPy's names.
  return {fmt::format("<{}{}", NameOf(tensor.type).front(), SizeOf(tensor.type)), tensor.bytes};
}

std::string Npy(const Tensor& tensor) {
  constexpr std::string_view kStart("\x93NUMPY\x01\x00", 8);
  constexpr std::size_t kAlignment = 64;
  const Array array = ArrayOf(tensor);
  std::string header =
      fmt::format("{{'descr': '{}', 'fortran_order': False, 'shape': ({}{})}}", array.type,
                  fmt::join(tensor.shape, ", "), tensor.shape.size() == 1 ? "," : "");
  header.append(kAlignment - 1 - (kStart.size() + 2 + header.size()) % kAlignment, ' ') += '\n';
  return fmt::format("{}{:c}{:c}{}{}", kStart, static_cast<char>(header.size() % 256),
                     static_cast<char>(header.size() / 256), header, array.bytes);
}

}  // namespace

Result<std::string> WriteNpz(const std::vector<Tensor>& tensors) {
  if (tensors.empty()) return BadInput("there is no tensor to save");
  const std::unique_ptr<zip_source_t, decltype(&zip_source_free)> memory(
      zip_source_buffer_create(nullptr, 0, 0, nullptr), zip_source_free);
  zip_source_keep(memory.get());
  std::unique_ptr<zip_t, decltype(&zip_discard)> archive(
      zip_open_from_source(memory.get(), ZIP_TRUNCATE, nullptr), zip_discard);
  OPMETER_CHECK(archive != nullptr);
  const auto refused = [&] { return BadInput(zip_strerror(archive.get())); };
  std::vector<std::string> members(tensors.size());
  for (std::size_t i = 0; i < tensors.size(); ++i) {
    if (&*std::ranges::find(tensors, tensors[i].name, &Tensor::name) != &tensors[i]) continue;
    members[i] = Npy(tensors[i]);
    zip_source_t* source =
        zip_source_buffer(archive.get(), members[i].data(), members[i].size(), 0);
    const std::string name = tensors[i].name + ".npy";
    const zip_int64_t index = zip_file_add(archive.get(), name.c_str(), source, ZIP_FL_ENC_GUESS);
    if (index < 0) {
      zip_source_free(source);
      return refused().WithContext(tensors[i].name);
    }
    zip_set_file_compression(archive.get(), index, ZIP_CM_STORE, 0);
  }
  if (zip_close(archive.get()) != 0) return refused();
  static_cast<void>(archive.release());  // NOLINT(bugprone-unused-return-value): closing freed it.

  zip_stat_t facts;
  OPMETER_CHECK(zip_source_stat(memory.get(), &facts) == 0 && zip_source_open(memory.get()) == 0);
  std::string bytes(facts.size, '\0');
  OPMETER_CHECK(zip_source_read(memory.get(), bytes.data(), bytes.size()) == std::ssize(bytes));
  zip_source_close(memory.get());
  return bytes;
}

}  // namespace opmeter::numpy
