#include <algorithm>

#include "formats/format.h"
#include "hdf5/conventions.h"
#include "hdf5/node_tables.h"
#include "storage/refuse.h"
#include "text/words.h"

namespace stot::reading {
namespace {

constexpr Index kDeepestListedGroup = 64;

/// Describes every dataset below a node, whatever is wrong with some of them.
class Lister {
 public:
  explicit Lister(const Session& session) : runtime_(session.runtime) { runtime_.memory = session.memory; }

  std::vector<Item> run(const Node& node) {
    add(node, 0);
    return std::move(items_);
  }

 private:
  void add(const Node& node, Index depth) {
    runtime_.check_cancelled();
    if (!node.is_group()) return add_dataset(node);
    if (const std::optional<SparseLayout> layout = sparse_layout(node)) {
      Item item{.name = node.path, .shape = {layout->lines, layout->line_length}, .type = layout->type};
      if (!layout->samples_are_lines) std::swap(item.shape[0], item.shape[1]);
      return add_tried(std::move(item), node);
    }
    if (depth > kDeepestListedGroup || !seen_.insert(node.identity()).second) return;
    if (is_data_frame(node))
      return add_frame({.name = node.path, .type = "data frame"}, node, frame_columns(node));
    add_members(node, depth);
  }

  void add_members(const Node& group, Index depth) {
    std::vector<Node> vectors;
    for (const std::string& name : group.member_names()) {
      if (is_internal(name)) continue;
      try {
        const Node member = interpret(group.member(name));
        add(member, depth + 1);
        if (!member.is_group() && member.dataset->shape.size() == 1 && vectors.size() < kMostFrameColumns)
          vectors.push_back(member);
      } catch (const InputError& error) {
        items_.push_back({.name = group.path_to(name), .type = "unreadable", .problem = error.what()});
      }
    }
    const auto is_as_long = [&](const Node& node) {
      return node.dataset->shape == vectors[0].dataset->shape;
    };
    if (vectors.size() >= 2 && std::all_of(vectors.begin(), vectors.end(), is_as_long)) {
      add_frame({.name = group.path.empty() ? "/" : group.path,
                 .shape = vectors[0].dataset->shape,
                 .type = "group of columns"},
                group, vectors);
    }
  }

  void add_dataset(const Node& node) {
    Item item{.name = node.path,
              .shape = node.dataset->shape,
              .type = node.categories.empty() ? node.element.type_name : "categorical",
              .storage = node.dataset->describe_storage()};
    item.shape.insert(item.shape.end(), node.element.shape.begin(), node.element.shape.end());
    if (node.is(Element::Kind::record)) return add_frame(std::move(item), node, frame_columns(node));
    add_tried(std::move(item), node);
  }

  void add_frame(Item item, const Node& frame, const std::vector<Node>& columns) {
    std::vector<Node> arrays;
    bool needs_columns = item.type == "group of columns";
    for (const Node& column : columns) {
      item.columns.push_back(column_name(frame, column));
      const bool usable = objection_to_column(column).empty();
      if (usable && !column.is_index) item.suggested_columns.push_back(item.columns.back());
      needs_columns = needs_columns || (!usable && !column.is_index);
      if (usable && column.item < 0 && product(column.element.shape) > 1) arrays.push_back(column);
    }
    if (!needs_columns) item.suggested_columns.clear();
    add_tried(std::move(item), frame);
    for (const Node& array : arrays) add_dataset(array);
  }

  void add_tried(Item item, const Node& node) {
    try {
      const auto session = std::make_shared<Session>(runtime_, Session::Purpose::shapes);
      const TablePtr table = node_samples(node, {.columns = item.suggested_columns}, session).table;
      item.rows = table->rows();
      item.width = table->width();
      if (item.shape.empty()) item.shape = {item.rows};
      if (item.rows == 0 || item.width == 0) item.problem = "is empty";
    } catch (const InputError& error) {
      item.problem = error.what();
      if (item.problem.starts_with(node.label() + ": ")) item.problem.erase(0, node.label().size() + 2);
    }
    items_.push_back(std::move(item));
  }

  static constexpr size_t kMostFrameColumns = 4096;

  Runtime runtime_;
  std::set<std::pair<unsigned long, haddr_t>> seen_;
  std::vector<Item> items_;
};

class Hdf5Container final : public Container {
 public:
  Hdf5Container(const std::string& path, SessionPtr session)
      : root_(Node::open_root(path)), session_(std::move(session)) {}

  std::string format() const override {
    const std::string convention = convention_name(root_);
    return convention.empty() ? "HDF5" : "HDF5 (" + convention + ")";
  }

  std::vector<Item> list(const std::string& dataset) const override {
    return Lister(*session_).run(require(dataset));
  }

  Samples samples(const Request& request) const override {
    const Node node = require(request.dataset.empty() ? own_samples(request) : request.dataset);
    Samples samples = node_samples(node, request, session_);
    if (samples.dataset.empty()) samples.dataset = "/";
    const auto beside = [&](const char* name) {
      const std::string path = node.parent_path() + "/" + name;
      return node.name() != name && find_node(root_, path) ? (path.starts_with('/') ? path : "/" + path) : "";
    };
    if (node.name() == "points") samples.weights = beside("weights");
    samples.labels = beside("labels");
    return samples;
  }

  Column column(const std::string& dataset, const std::string& name) const override {
    if (dataset.empty()) return node_column(require(name.empty() ? own_vector() : name), session_);
    for (const std::string& place : column_places(dataset, name)) {
      if (const std::optional<Node> node = find_node(root_, place)) return node_column(*node, session_);
    }
    std::vector<std::string> known;
    for (const Item& item : list("")) {
      if (item.shape.size() == 1 && item.columns.empty()) known.push_back(item.name);
      if (item.type != "group of columns")
        known.insert(known.end(), item.columns.begin(), item.columns.end());
    }
    refuse("{}: has no column or dataset \"{}\"; it has {}", root_.file, name, list_some(known));
  }

 private:
  Node require(const std::string& path) const {
    if (std::optional<Node> node = find_node(root_, path)) return *node;
    std::vector<std::string> known;
    for (const Item& item : list("")) {
      if (item.problem.empty()) known.push_back(item.name);
    }
    refuse("{}: has no dataset \"{}\"; it has {}", root_.file, path, list_some(known));
  }

  /// How much a thing looks like a set of samples. 0 if it cannot be one.
  int plausibility(const Item& item) const {
    const bool is_numeric =
        item.type.find("float") != std::string::npos || item.type.find("int") != std::string::npos;
    if (!item.problem.empty() && !(is_numeric && !item.shape.empty() && product(item.shape) > 0)) return 0;
    if (is_annotation(root_, item.name) || item.problem.starts_with("holds text")) return 0;
    if (item.type == "group of columns") return 2;
    if (!item.problem.empty()) return item.shape.size() > 1 ? 3 : 1;
    return item.rows > 1 && item.width > 1 ? 3 : 1;
  }

  std::string own_samples(const Request& request) const {
    if (root_.has_member("points")) return "points";
    const auto is_member = [&](const std::string& name) { return root_.has_member(name); };
    if (!request.columns.empty() && std::all_of(request.columns.begin(), request.columns.end(), is_member))
      return "/";
    std::vector<std::string> best;
    int best_plausibility = 1;
    for (const Item& item : list("")) {
      const int rank = plausibility(item);
      if (rank > best_plausibility) best.clear();
      if (rank >= best_plausibility) best.push_back(item.name);
      best_plausibility = std::max(best_plausibility, rank);
    }
    if (best.size() == 1) return best[0];
    if (best.empty())
      refuse("{}: holds no dataset of samples; `stot inspect` lists what it holds", root_.file);
    refuse("{}: name one of its datasets, as in {}:{}; the candidates are {}", root_.file, root_.file,
           best[0], list_some(best));
  }

  std::string own_vector() const {
    std::vector<std::string> names;
    for (const Item& item : list("")) {
      const auto long_axes =
          std::count_if(item.shape.begin(), item.shape.end(), [](Index extent) { return extent > 1; });
      if (long_axes == 1 && item.columns.empty()) names.push_back(item.name);
    }
    if (names.size() == 1) return names[0];
    refuse("{}: name the dataset of one value per row after a colon; it has {}", root_.file,
           list_some(names));
  }

  Node root_;
  SessionPtr session_;
};

/// The signature follows the user block, whose size is 0 or a power of two from 512 on.
std::unique_ptr<Container> open_hdf5(const InputFilePtr& file, const SessionPtr& session) {
  for (Index offset = 0; offset < file->size(); offset = std::max<Index>(512, 2 * offset)) {
    if (file->text_at(offset, 8) == "\x89HDF\r\n\x1a\n")
      return std::make_unique<Hdf5Container>(file->path_on_disk(), session);
  }
  return nullptr;
}

}  // namespace

Format hdf5_format() { return {Format::Evidence::signature, open_hdf5}; }

}  // namespace stot::reading
