#include <algorithm>

#include "formats/format.h"
#include "storage/refuse.h"
#include "tables/shards.h"
#include "tables/views.h"
#include "text/npy_header.h"
#include "text/words.h"

namespace stot::reading {
namespace {

bool holds_text(const NpyField& field) {
  return field.code.find_first_of("SU") <= 1 && field.size > 0 && field.count == 1;
}

/// Bytes, or UTF-32 code points, padded with zeros.
std::string npy_text(const NpyField& field, const NumberType& unit, const std::byte* value) {
  std::vector<double> codes(field.size / unit.size);
  unit.convert(value, unit.size, codes.data(), 1, std::ssize(codes));
  std::string text;
  for (size_t i = 0; i < codes.size() && codes[i] != 0; ++i) {
    const auto code = static_cast<unsigned>(codes[i]);
    text += unit.size == 1 ? std::string(1, static_cast<char>(code)) : utf8(code);
  }
  return text;
}

class NpyContainer final : public Container {
 public:
  NpyContainer(InputFilePtr file, SessionPtr session)
      : file_(std::move(file)), session_(std::move(session)), header_(read_npy_header(*file_)) {
    const Index held = file_->size() - header_.data_offset;
    if (session_->purpose == Session::Purpose::reading &&
        product({product(header_.shape), header_.item_size}) > held) {
      refuse("{}: the file is truncated: it has {} bytes of data, too few for the shape {}", file_->path(),
             held, describe_shape(header_.shape));
    }
    // Unnamed fields are padding.
    if (header_.structured)
      std::erase_if(header_.fields, [](const NpyField& field) { return field.name.empty(); });
    if (header_.fields.empty() || header_.item_size == 0) refuse("{}: its elements are empty", file_->path());
    for (const NpyField& field : header_.fields) {
      if (header_.structured) names_.push_back(field.name);
    }
  }

  std::string format() const override { return "NumPy array"; }

  std::vector<Item> list(const std::string& /*dataset*/) const override {
    const NpyField& first = header_.fields[0];
    Item item{.shape = header_.shape,
              .type = header_.structured ? "structured"
                      : first.number     ? first.number->name
                                         : first.code,
              .storage = header_.fortran_order ? "Fortran order" : "C order",
              .columns = names_};
    for (const NpyField& field : header_.fields) {
      if (field.number && header_.structured) item.suggested_columns.push_back(field.name);
    }
    if (item.suggested_columns == names_) item.suggested_columns.clear();
    try {
      const TablePtr table = samples({.columns = item.suggested_columns}).table;
      item.rows = table->rows();
      item.width = table->width();
    } catch (const InputError& error) {
      item.problem = error.what();
    }
    return {item};
  }

  Samples samples(const Request& request) const override {
    if (!header_.structured) {
      if (!request.dataset.empty())
        refuse("{}: holds one array, so it has no dataset \"{}\"", file_->path(), request.dataset);
      return {.table = pick_numbered_columns(numbers(header_.fields, request.orientation), request.columns)};
    }
    std::vector<std::string> names = request.dataset.empty() ? request.columns : std::vector{request.dataset};
    std::vector<NpyField> fields;
    fields.reserve(names.size());
    for (const std::string& name : names) fields.push_back(require_field(name));
    if (fields.empty()) {
      for (const NpyField& field : header_.fields) {
        const auto is_field = [&](const std::string& name) { return equal_ignoring_case(name, field.name); };
        if (std::any_of(request.set_aside.begin(), request.set_aside.end(), is_field)) continue;
        fields.push_back(field);
        names.push_back(field.name);
      }
    }
    if (header_.shape.size() == 1)
      require_plain_orientation(request.orientation, file_->path(), "named columns");
    TablePtr table = numbers(fields, request.orientation);
    if (!request.dataset.empty()) table = pick_numbered_columns(table, request.columns);
    return {.table = table, .dataset = request.dataset, .names = names};
  }

  Column column(const std::string& /*dataset*/, const std::string& name) const override {
    if (!header_.structured && !name.empty()) return {samples({.columns = {name}}).table};
    const NpyField& field =
        name.empty() && header_.fields.size() == 1 ? header_.fields[0] : require_field(name);
    return holds_text(field) ? texts(field) : Column{numbers({field}, {})};
  }

 private:
  const NpyField& require_field(const std::string& name) const {
    const std::optional<size_t> found = find_name(names_, name, file_->path());
    if (!found) refuse("{}: has no field \"{}\"; it has {}", file_->path(), name, list_some(names_));
    return header_.fields[*found];
  }

  TablePtr numbers(const std::vector<NpyField>& chosen, Orientation orientation) const {
    std::vector<Field> fields;
    for (const NpyField& field : chosen) {
      if (!field.number) {
        refuse("{}: holds values of the type \"{}\", not real numbers{}", file_->path(), excerpt(field.code),
               header_.structured ? "; --columns can choose from " + list_some(names_) : "");
      }
      fields.push_back({*field.number, field.offset, field.count});
    }
    Shape stored = header_.shape;
    if (header_.fortran_order) std::reverse(stored.begin(), stored.end());
    orientation.reversed = orientation.reversed != header_.fortran_order;
    return array_table(plain_store(file_, header_.data_offset, stored, header_.item_size), stored,
                       std::move(fields), orientation, file_->path());
  }

  Column texts(const NpyField& field) const {
    const Index rows = product(header_.shape);
    if (std::count(header_.shape.begin(), header_.shape.end(), 1) + 1 < std::ssize(header_.shape)) {
      refuse("{}: does not hold one text per row", file_->path());
    }
    const NumberType unit =
        *number_type(NumberKind::unsigned_integer, field.code.find('U') <= 1 ? 4 : 1, field.code[0] == '>');
    Dictionary dictionary;
    const Index offset = session_->scratch->reserve(0);
    if (session_->purpose == Session::Purpose::shapes)
      return {scratch_vector(session_, offset, rows, file_->path()), true};
    const auto append = [&](const Block& block) {
      session_->runtime.check_cancelled();
      std::vector<double> codes(block.box.count[0]);
      for (size_t i = 0; i < codes.size(); ++i) {
        codes[i] = dictionary.code(npy_text(field, unit, block.data + i * header_.item_size + field.offset));
      }
      session_->scratch->append(codes.size() * sizeof(double), codes.data());
    };
    visit_plain(*file_, header_.data_offset, whole({rows}), header_.item_size, whole({rows}), append);
    return {scratch_vector(session_, offset, rows, file_->path()), true, dictionary.take_names()};
  }

  InputFilePtr file_;
  SessionPtr session_;
  NpyHeader header_;
  std::vector<std::string> names_;
};

std::unique_ptr<Container> open_npy(const InputFilePtr& file, const SessionPtr& session) {
  return file->text_at(0, 6) == "\x93NUMPY" ? std::make_unique<NpyContainer>(file, session) : nullptr;
}

}  // namespace

Format npy_format() { return {Format::Evidence::signature, open_npy}; }

}  // namespace stot::reading
