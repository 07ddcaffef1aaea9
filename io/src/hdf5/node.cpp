#include "hdf5/node.h"

#include <algorithm>

#include "storage/refuse.h"

namespace stot::reading {
namespace {

/// "file:path" or "path" if the link is external or soft.
std::string link_target(hid_t group, const std::string& name) {
  H5L_info_t link{};
  if (H5Lget_info(group, name.c_str(), &link, H5P_DEFAULT) < 0 || link.type == H5L_TYPE_HARD) return {};
  std::string value(link.u.val_size, '\0');
  H5Lget_val(group, name.c_str(), value.data(), value.size(), H5P_DEFAULT);
  if (link.type == H5L_TYPE_SOFT) return value.substr(0, value.find('\0'));
  const char* file = nullptr;
  const char* path = nullptr;
  if (H5Lunpack_elink_val(value.data(), value.size(), nullptr, &file, &path) < 0) return {};
  return std::string(file) + ":" + path;
}

}  // namespace

Node Node::open_root(const std::string& file) {
  const hdf5::Lock lock;
  const auto root =
      std::make_shared<const hdf5::Handle>(H5Gopen2(hdf5::open_file(file), "/", H5P_DEFAULT), file);
  return {.file = file, .root = root, .object = root};
}

std::vector<std::string> Node::member_names() const {
  std::vector<std::string> names;
  names.reserve(element.fields.size());
  for (const Element& field : element.fields) names.push_back(field.path.back());
  if (!is_group()) return names;
  const auto collect = [](hid_t, const char* link, const H5L_info_t*, void* list) -> herr_t {
    static_cast<std::vector<std::string>*>(list)->emplace_back(link);
    return 0;
  };
  const hdf5::Lock lock;
  hdf5::check(H5Literate(*object, H5_INDEX_NAME, H5_ITER_INC, nullptr, collect, &names), label());
  return names;
}

bool Node::has_member(const std::string& member) const {
  if (!is_group()) {
    return std::any_of(element.fields.begin(), element.fields.end(),
                       [&](const Element& field) { return field.path.back() == member; });
  }
  const hdf5::Lock lock;
  return !member.empty() && member.find('/') == std::string::npos &&
         H5Lexists(*object, member.c_str(), H5P_DEFAULT) > 0;
}

Node Node::member(const std::string& member) const {
  Node node{.file = file, .path = path_to(member), .root = root, .object = object, .dataset = dataset};
  if (!has_member(member)) refuse("{}: no such dataset", node.label());
  for (const Element& field : element.fields) {
    if (field.path.back() == member) node.element = field;
  }
  if (!is_group()) return node;

  const hdf5::Lock lock;
  node.object = std::make_shared<const hdf5::Handle>(H5Oopen(*object, member.c_str(), H5P_DEFAULT));
  if (!node.object->valid()) {
    const std::string cause = hdf5::last_error();
    const std::string target = link_target(*object, member);
    if (target.empty()) refuse("{}: cannot be opened: {}", node.label(), cause);
    refuse("{}: is a link to {}, which is missing or unreadable", node.label(), target);
  }
  if (H5Iget_type(*node.object) == H5I_DATATYPE) refuse("{}: is a named type, not data", node.label());
  if (H5Iget_type(*node.object) == H5I_DATASET) {
    node.dataset = Dataset::open(node.object, node.label());
    node.element = node.dataset->element;
  }
  return node;
}

std::pair<unsigned long, haddr_t> Node::identity() const {
  const hdf5::Lock lock;
  H5O_info_t info{};
  hdf5::check(H5Oget_info2(*object, &info, H5O_INFO_BASIC), label());
  return {info.fileno, info.addr};
}

}  // namespace stot::reading
