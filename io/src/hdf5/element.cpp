#include "hdf5/element.h"

#include <algorithm>

#include "storage/refuse.h"

namespace stot::reading {
namespace {

using hdf5::Handle;
using hdf5::Lock;

constexpr size_t kDeepestRecord = 32;

std::string member_name(hid_t type, int member) {
  char* name = H5Tget_member_name(type, member);
  std::string copy = name != nullptr ? name : "";
  H5free_memory(name);
  return copy;
}

bool is_ieee_float(hid_t type) {
  size_t sign = 0, exponent = 0, exponent_bits = 0, mantissa = 0, mantissa_bits = 0;
  H5Tget_fields(type, &sign, &exponent, &exponent_bits, &mantissa, &mantissa_bits);
  const size_t bits = 8 * H5Tget_size(type);
  const size_t standard = bits == 16 ? 5 : bits == 32 ? 8 : 11;
  return sign == bits - 1 && exponent_bits == standard && mantissa == 0 &&
         mantissa_bits == bits - 1 - standard && H5Tget_ebias(type) == (size_t{1} << (standard - 1)) - 1 &&
         H5Tget_norm(type) == H5T_NORM_IMPLIED;
}

/// For long doubles, bfloat16, integers of 12 bits and the like.
NumberType converted_by_library(hid_t type) {
  const auto stored = std::make_shared<const Handle>(H5Tcopy(type));
  const auto size = static_cast<Index>(H5Tget_size(type));
  const auto convert = [stored, size](const std::byte* in, Index in_stride, double* out, Index out_stride,
                                      Index count) {
    std::vector<double> values(count * (size / 8 + 1));
    for (Index i = 0; i < count; ++i) {
      std::memcpy(reinterpret_cast<std::byte*>(values.data()) + i * size, in + i * in_stride, size);
    }
    const Lock lock;
    hdf5::check(H5Tconvert(*stored, H5T_NATIVE_DOUBLE, count, values.data(), nullptr, H5P_DEFAULT),
                "cannot convert numbers to float64");
    for (Index i = 0; i < count; ++i) out[i * out_stride] = values[i];
  };
  const char* kind = H5Tget_class(type) == H5T_FLOAT ? "float" : "integer";
  return {.name = fmt::format("{}-bit {} in {} bytes", H5Tget_precision(type), kind, size),
          .size = size,
          .convert = convert};
}

NumberType describe_number_type(hid_t type) {
  const H5T_class_t type_class = H5Tget_class(type);
  const auto size = static_cast<Index>(H5Tget_size(type));
  const H5T_order_t order = H5Tget_order(type);
  const bool is_signed = type_class == H5T_INTEGER && H5Tget_sign(type) == H5T_SGN_2;
  const NumberKind kind = type_class == H5T_FLOAT ? NumberKind::floating
                          : is_signed             ? NumberKind::signed_integer
                                                  : NumberKind::unsigned_integer;
  const bool standard = H5Tget_precision(type) == 8 * size && order != H5T_ORDER_VAX &&
                        (type_class != H5T_FLOAT || is_ieee_float(type));
  const std::optional<NumberType> number = number_type(kind, size, order == H5T_ORDER_BE);
  // PyTables keeps booleans in bit fields, which HDF5 cannot convert.
  return (standard || type_class == H5T_BITFIELD) && number ? *number : converted_by_library(type);
}

void describe_enumeration(hid_t type, Element& element) {
  element.number = describe_number_type(Handle(H5Tget_super(type)));
  std::vector<std::byte> stored(element.number.size);
  for (int member = 0; member < H5Tget_nmembers(type); ++member) {
    double value = 0;
    H5Tget_member_value(type, member, stored.data());
    element.number.convert(stored.data(), 0, &value, 0, 1);
    element.enumeration[value] = member_name(type, member);
  }
  element.type_name = "enumeration";
  if (element.enumeration == std::map<double, std::string>{{0, "FALSE"}, {1, "TRUE"}}) {
    element.type_name = "bool";
    element.enumeration.clear();
  }
}

void describe_type(hid_t type, Element& element);

void describe_record(hid_t type, Element& record) {
  record.type_name = "compound";
  if (!record.shape.empty() || record.path.size() >= kDeepestRecord) return;
  record.kind = Element::Kind::record;
  for (int member = 0; member < H5Tget_nmembers(type); ++member) {
    Element field{.path = record.path,
                  .type = std::make_shared<const Handle>(H5Tget_member_type(type, member))};
    field.path.push_back(member_name(type, member));
    const size_t offset = H5Tget_member_offset(type, member);
    field.offset = record.offset + static_cast<Index>(offset);
    if (offset + H5Tget_size(*field.type) <= H5Tget_size(type)) describe_type(*field.type, field);
    record.fields.push_back(std::move(field));
  }
}

void describe_array(hid_t type, Element& element) {
  hsize_t extents[H5S_MAX_RANK];
  const int rank = H5Tget_array_dims2(type, extents);
  const Handle item(H5Tget_super(type));
  const Shape shape(extents, extents + std::max(rank, 0));
  element.type_name = "array";
  if (element.shape.size() > H5S_MAX_RANK ||
      product({product(shape), static_cast<Index>(H5Tget_size(item))}) != H5Tget_size(type))
    return;
  element.shape.insert(element.shape.end(), shape.begin(), shape.end());
  describe_type(item, element);
}

void describe_type(hid_t type, Element& element) {
  switch (H5Tget_class(type)) {
    case H5T_INTEGER:
    case H5T_FLOAT:
    case H5T_BITFIELD:
      element.kind = Element::Kind::number;
      element.number = describe_number_type(type);
      element.type_name = element.number.name;
      return;
    case H5T_ENUM:
      element.kind = Element::Kind::number;
      return describe_enumeration(type, element);
    case H5T_STRING:
      element.kind = Element::Kind::text;
      element.type_name = "text";
      return;
    case H5T_COMPOUND:
      return describe_record(type, element);
    case H5T_ARRAY:
      return describe_array(type, element);
    case H5T_VLEN:
      element.type_name = "variable-length sequence";
      return;
    case H5T_REFERENCE:
      element.type_name = "reference";
      return;
    default:
      element.type_name = "opaque";
  }
}

Handle open_attribute(hid_t object, const std::string& name, Index& count) {
  if (!has_attribute(object, name)) return {};
  Handle attribute(H5Aopen(object, name.c_str(), H5P_DEFAULT));
  count = H5Sget_simple_extent_npoints(Handle(H5Aget_space(attribute)));
  return count > 0 && count <= 1 << 24 ? std::move(attribute) : Handle();
}

}  // namespace

Element describe_element(hid_t type) {
  const Lock lock;
  Element element{.type = std::make_shared<const Handle>(H5Tcopy(type))};
  describe_type(type, element);
  return element;
}

bool has_indirect_values(hid_t type) {
  const Lock lock;
  const H5T_class_t type_class = H5Tget_class(type);
  if (type_class == H5T_ARRAY) return has_indirect_values(Handle(H5Tget_super(type)));
  if (type_class == H5T_STRING) return H5Tis_variable_str(type) > 0;
  for (int member = 0; type_class == H5T_COMPOUND && member < H5Tget_nmembers(type); ++member) {
    if (has_indirect_values(Handle(H5Tget_member_type(type, member)))) return true;
  }
  return type_class == H5T_VLEN || type_class == H5T_REFERENCE;
}

Handle direct_fields_only(hid_t type) {
  const Lock lock;
  if (!has_indirect_values(type)) return Handle(H5Tcopy(type));
  if (H5Tget_class(type) != H5T_COMPOUND) return {};
  Handle record(H5Tcreate(H5T_COMPOUND, H5Tget_size(type)));
  for (int member = 0; member < H5Tget_nmembers(type); ++member) {
    const Handle field = direct_fields_only(Handle(H5Tget_member_type(type, member)));
    if (field.valid())
      H5Tinsert(record, member_name(type, member).c_str(), H5Tget_member_offset(type, member), field);
  }
  return H5Tget_nmembers(record) > 0 ? std::move(record) : Handle();
}

std::vector<std::string> read_texts(hid_t type, Index count, const std::function<void(hid_t, void*)>& read) {
  const Lock lock;
  Handle item(H5Tcopy(type));
  while (H5Tget_class(item) == H5T_ARRAY) item = Handle(H5Tget_super(item));
  const size_t length = std::max<size_t>(1, H5Tget_size(item));
  std::vector<char> stored(count * H5Tget_size(type));
  read(Handle(H5Tcopy(type)), stored.data());

  const bool variable = H5Tis_variable_str(item) > 0;
  const bool space_padded = H5Tget_strpad(item) == H5T_STR_SPACEPAD;
  std::vector<std::string> texts;
  for (const char* at = stored.data(); at < stored.data() + stored.size(); at += length) {
    if (variable) {
      char* text = load_unaligned<char*>(at);
      texts.emplace_back(text != nullptr ? text : "");
      H5free_memory(text);
    } else {
      std::string& text = texts.emplace_back(at, std::find(at, at + length, '\0'));
      if (space_padded) text.erase(text.find_last_not_of(' ') + 1);
    }
  }
  return texts;
}

bool has_attribute(hid_t object, const std::string& name) {
  const Lock lock;
  return H5Aexists(object, name.c_str()) > 0;
}

std::vector<double> number_attribute(hid_t object, const std::string& name) {
  const Lock lock;
  Index count = 0;
  const Handle attribute = open_attribute(object, name, count);
  if (!attribute.valid()) return {};
  std::vector<double> values(count);
  if (H5Aread(attribute, H5T_NATIVE_DOUBLE, values.data()) < 0) return {};
  return values;
}

std::vector<std::string> texts_attribute(hid_t object, const std::string& name) {
  const Lock lock;
  Index count = 0;
  const Handle attribute = open_attribute(object, name, count);
  if (!attribute.valid()) return {};
  const Handle type(H5Aget_type(attribute));
  if (H5Tget_class(type) != H5T_STRING) return {};
  const auto read = [&](hid_t memory_type, void* out) {
    hdf5::check(H5Aread(attribute, memory_type, out), "cannot read the attribute " + name);
  };
  return read_texts(type, count, read);
}

std::string text_attribute(hid_t object, const std::string& name) {
  const std::vector<std::string> texts = texts_attribute(object, name);
  return texts.empty() ? "" : texts.front();
}

}  // namespace stot::reading
