#include "text/npy_header.h"

#include <algorithm>
#include <bit>

#include "storage/refuse.h"
#include "text/words.h"

namespace stot::reading {
namespace {

constexpr Index kLongestNpyHeader = 1 << 20;
constexpr int kDeepestNpyRecord = 16;
constexpr size_t kMostNpyAxes = 64;

/// Reads the Python dictionary that describes the array.
class NpyParser {
 public:
  NpyParser(std::string_view text, const std::string& path) : rest_(text), path_(path) {}

  NpyHeader parse() {
    bool has_shape = false;
    expect("{");
    while (!accept("}")) {
      const std::string_view key = quoted();
      expect(":");
      if (key == "descr") {
        header_.structured = looks_at("[");
        add_type("", 0);
      } else if (key == "fortran_order") {
        header_.fortran_order = accept("True");
        if (!header_.fortran_order) expect("False");
      } else if (key == "shape") {
        header_.shape = extents();
        has_shape = true;
      } else {
        fail();
      }
      accept(",");
    }
    if (!has_shape || header_.fields.empty()) fail();
    return std::move(header_);
  }

 private:
  [[noreturn]] void fail() const {
    refuse("{}: the npy header is corrupt at \"{}\"", path_, excerpt(trim(rest_)));
  }

  bool looks_at(std::string_view token) {
    rest_.remove_prefix(std::min(rest_.size(), rest_.find_first_not_of(" \t\r\n")));
    return rest_.starts_with(token);
  }

  bool accept(std::string_view token) {
    if (!looks_at(token)) return false;
    rest_.remove_prefix(token.size());
    return true;
  }

  void expect(std::string_view token) {
    if (!accept(token)) fail();
  }

  std::string_view quoted() {
    const char quote = looks_at("\"") ? '"' : '\'';
    expect({&quote, 1});
    const std::string_view text = rest_.substr(0, rest_.find(quote));
    rest_.remove_prefix(text.size());
    expect({&quote, 1});
    return text;
  }

  Shape extents() {
    Shape shape;
    expect("(");
    while (!accept(")")) {
      const std::string_view digits = rest_.substr(0, rest_.find_first_not_of("0123456789"));
      const std::optional<Index> extent = parse_integer(digits);
      if (!extent || shape.size() == kMostNpyAxes) fail();
      shape.push_back(*extent);
      rest_.remove_prefix(digits.size());
      accept("L");
      accept(",");
    }
    return shape;
  }

  /// A code, or a list of (name, type) and (name, type, shape).
  void add_type(const std::string& name, int depth) {
    if (!accept("[")) return add_field(name, quoted());
    if (depth == kDeepestNpyRecord) fail();
    while (!accept("]")) {
      expect("(");
      const std::string field(quoted());
      if (field.size() > 1024) fail();
      expect(",");
      const bool is_record = looks_at("[");
      add_type(name.empty() || field.empty() ? field : fmt::format("{}/{}", name, field), depth + 1);
      if (accept(",") && looks_at("(")) {
        if (is_record) refuse("{}: arrays of records within records are not supported", path_);
        NpyField& added = header_.fields.back();
        added.count = product(extents());
        set_item_size(added);
      }
      expect(")");
      accept(",");
    }
  }

  void add_field(const std::string& name, std::string_view code) {
    NpyField field{.name = name, .code = std::string(code), .offset = header_.item_size};
    const bool big_endian =
        code.starts_with('>') || (!code.starts_with('<') && std::endian::native == std::endian::big);
    if (code.find_first_of("<>|=") == 0) code.remove_prefix(1);
    if (code.starts_with('O')) refuse("{}: holds pickled Python objects, not numbers", path_);
    const std::optional<Index> size =
        code.empty() ? std::nullopt : parse_integer(code.substr(1, code.find('[') - 1));
    if (!size || *size < 0) refuse("{}: has the unknown type \"{}\"", path_, excerpt(field.code));
    field.size = code[0] == 'U' ? 4 * *size : *size;
    if (code[0] == 'f') field.number = number_type(NumberKind::floating, *size, big_endian);
    if (code[0] == 'i') field.number = number_type(NumberKind::signed_integer, *size, big_endian);
    if (code[0] == 'u' || code[0] == 'b')
      field.number = number_type(NumberKind::unsigned_integer, *size, big_endian);
    set_item_size(field);
    header_.fields.push_back(std::move(field));
  }

  void set_item_size(const NpyField& last) {
    header_.item_size = last.offset + product({last.size, last.count});
    if (header_.item_size > kLargestCount) fail();
  }

  std::string_view rest_;
  const std::string& path_;
  NpyHeader header_;
};

}  // namespace

NpyHeader read_npy_header(const InputFile& file) {
  unsigned char start[12];
  file.read(0, sizeof start, start);
  const int version = start[6];
  if (version < 1 || version > 3) refuse("{}: has the unknown npy version {}", file.path(), version);
  const Index prefix = version == 1 ? 10 : 12;
  Index length = 0;
  for (Index i = prefix - 1; i >= 8; --i) length = 256 * length + start[i];
  if (length > kLongestNpyHeader) refuse("{}: the npy header is longer than 1 MiB", file.path());

  std::string text(length, '\0');
  file.read(prefix, length, text.data());
  NpyHeader header = NpyParser(text, file.path()).parse();
  header.data_offset = prefix + length;
  return header;
}

}  // namespace stot::reading
