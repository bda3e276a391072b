#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <boost/locale/encoding_utf.hpp>
#include <charconv>
#include <cstring>
#include <span>

#include "formats/numpy/numpy.h"

namespace opmeter::numpy {
namespace {

static_assert(std::endian::native == std::endian::little);

constexpr std::string_view kMagic = "\x93NUMPY";
constexpr std::size_t kMaxRank = 64;

struct Header {
  ElementType type = ElementType::kUnknown;
  char kind = 0;
  std::size_t item_size = 0;
  bool big_endian = false;
  bool fortran_order = false;
  Shape shape;
};

// What follows "'key':" in the header, which is a Python dictionary.
std::string_view ValueOf(std::string_view header, std::string_view key) {
  const std::string label = fmt::format("'{}':", key);
  const std::size_t at = header.find(label);
  if (at == std::string_view::npos) return {};
  header.remove_prefix(at + label.size());
  return header.substr(std::min(header.find_first_not_of(' '), header.size()));
}

ElementType TypeOf(char kind, std::size_t size) {
  using enum ElementType;
  if (kind == 'U' || kind == 'S') return kString;
  if (kind == 'b' && size == 1) return kBool;
  const auto with_size = [&](std::initializer_list<ElementType> types) {
    const auto* type = std::ranges::find(types, size, SizeOf);
    return type == types.end() ? kUnknown : *type;
  };
  if (kind == 'i') return with_size({kInt8, kInt16, kInt32, kInt64});
  if (kind == 'u') return with_size({kUint8, kUint16, kUint32, kUint64});
  if (kind == 'f') return with_size({kFloat16, kFloat32, kFloat64});
  return kUnknown;
}

// `text` starts like '<f4'.
Status ParseType(std::string_view text, Header& header) {
  if (text.starts_with("'|O")) {
    return Unsupported("it holds pickled Python objects; save an array of numbers or of str");
  }
  if (text.size() > 4 && text[0] == '\'') {
    std::uint32_t count = 0;
    std::from_chars(text.data() + 3, text.data() + text.size(), count);
    header.big_endian = text[1] == '>';
    header.kind = text[2];
    header.item_size = header.kind == 'U' ? count * sizeof(char32_t) : count;
    header.type = TypeOf(header.kind, header.item_size);
  }
  if (header.type == ElementType::kUnknown || header.item_size == 0) {
    return Unsupported(fmt::format("its element type {:.24} is not a number, bool or str",
                                   text.substr(0, text.find(','))));
  }
  return {};
}

// `text` starts like (1, 3).
Status ParseShape(std::string_view text, Shape& shape) {
  const std::size_t close = text.find(')');
  if (!text.starts_with('(') || close == std::string_view::npos) {
    return BadInput("its header has no shape");
  }
  const char* const end = text.data() + close;
  for (const char* at = text.data() + 1; at < end;) {
    if (*at == ' ' || *at == ',') {
      ++at;
      continue;
    }
    const auto [next, error] = std::from_chars(at, end, shape.emplace_back());
    if (error != std::errc() || shape.size() > kMaxRank)
      return BadInput("the shape in its header is damaged");
    at = next;
  }
  return {};
}

// Consumes the header from `bytes`.
Result<Header> TakeHeader(std::string_view& bytes) {
  constexpr std::size_t kLengthAt = 8;
  if (!bytes.starts_with(kMagic))
    return BadInput("it is not a .npy file; write one with numpy.save");
  const std::size_t length_size = bytes.size() > kLengthAt && bytes[kMagic.size()] == 1 ? 2 : 4;
  std::uint32_t length = 0;
  if (bytes.size() < kLengthAt + length_size) return BadInput("it is cut short");
  std::memcpy(&length, bytes.data() + kLengthAt, length_size);
  bytes.remove_prefix(kLengthAt + length_size);
  if (bytes.size() < length) return BadInput("it is cut short");
  const std::string_view text = bytes.substr(0, length);
  bytes.remove_prefix(length);

  Header header{.fortran_order = ValueOf(text, "fortran_order").starts_with("True")};
  OPMETER_TRY(ParseType(ValueOf(text, "descr"), header));
  OPMETER_TRY(ParseShape(ValueOf(text, "shape"), header.shape));
  return header;
}

std::string ToRowMajor(std::string_view data, const Header& header) {
  std::string result(data.size(), '\0');
  const std::size_t rank = header.shape.size();
  std::vector<std::size_t> strides(rank, header.item_size);
  for (std::size_t axis = rank; axis-- > 1;) strides[axis - 1] = strides[axis] * header.shape[axis];
  for (std::size_t from = 0; from < data.size(); from += header.item_size) {
    std::size_t to = 0;
    std::size_t rest = from / header.item_size;
    for (std::size_t axis = 0; axis < rank; ++axis) {
      to += rest % header.shape[axis] * strides[axis];
      rest /= header.shape[axis];
    }
    data.copy(&result[to], header.item_size, from);
  }
  return result;
}

// Items are padded with NULs to one width.
std::vector<std::string> ToStrings(std::string_view data, const Header& header) {
  std::vector<std::string> strings;
  for (std::size_t at = 0; at < data.size(); at += header.item_size) {
    std::string item(data.substr(at, header.item_size));
    if (header.kind == 'U') {
      std::u32string wide(item.size() / sizeof(char32_t), U'\0');
      std::memcpy(wide.data(), item.data(), item.size());
      item = boost::locale::conv::utf_to_utf<char>(wide);
    }
    item.erase(item.find_last_not_of('\0') + 1);
    strings.push_back(std::move(item));
  }
  return strings;
}

}  // namespace

Result<Tensor> ReadNpy(std::string_view bytes) {
  OPMETER_ASSIGN(const Header header, TakeHeader(bytes));
  const std::optional<std::uint64_t> count = ElementCount(header.shape);
  if (!count || *count > bytes.size() / header.item_size) {
    return BadInput(fmt::format("it is cut short: {} bytes cannot hold the shape {}", bytes.size(),
                                FormatShape(header.shape)));
  }
  bytes = bytes.substr(0, *count * header.item_size);

  Tensor tensor{.type = header.type, .shape = header.shape};
  tensor.bytes = header.fortran_order ? ToRowMajor(bytes, header) : std::string(bytes);
  if (header.big_endian && header.kind != 'S') {
    const std::size_t word = header.kind == 'U' ? sizeof(char32_t) : header.item_size;
    for (std::size_t at = 0; at < tensor.bytes.size(); at += word) {
      std::ranges::reverse(std::span(tensor.bytes).subspan(at, word));
    }
  }
  if (tensor.type == ElementType::kString) {
    tensor.strings = ToStrings(std::exchange(tensor.bytes, {}), header);
  }
  return tensor;
}

}  // namespace opmeter::numpy
