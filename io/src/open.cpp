#include "stot/io/open.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "formats/format.h"
#include "spec.h"
#include "storage/refuse.h"
#include "tables/selection.h"
#include "tables/shards.h"
#include "tables/views.h"
#include "text/words.h"

namespace stot::reading {
namespace {

/// What reading holds apart from chunks: the scratch memory, HDF5's caches and small buffers.
constexpr Index kBaseResidentBytes = Scratch::kMemoryBytes + (2 << 20);

void read_complete(const Table& table, RowRange rows, double* out) {
  if (rows.count == 0) return;
  table.read(rows.first, rows.count, out);
  if (table.info().missing.empty()) return;
  const double* end = out + rows.count * table.width();
  const double* gap = std::find_if<const double*>(out, end, [](double value) { return is_missing(value); });
  if (gap == end) return;
  refuse("{}: {} holds {}, that is, missing data; --rows or --where can leave such rows out",
         table.info().name, table.describe_row(rows.first + (gap - out) / table.width()),
         table.info().missing);
}

class FileSource final : public Source {
 public:
  FileSource(SourceInfo info, TablePtr points, TablePtr weights)
      : info_(std::move(info)), points_(std::move(points)), weights_(std::move(weights)) {}

  const SourceInfo& info() const override { return info_; }
  void read(RowRange rows, double* points) const override { read_complete(*points_, rows, points); }
  std::string describe_row(Index row) const override { return points_->describe_row(row); }

  void read_weights(RowRange rows, double* weights) const override {
    if (weights_ == nullptr) return Source::read_weights(rows, weights);
    read_complete(*weights_, rows, weights);
  }

 private:
  SourceInfo info_;
  TablePtr points_;
  TablePtr weights_;
};

/// Where a selector's values are: in files of their own, or under a name in the samples' files.
struct ColumnPlace {
  Spec spec;
  std::string samples;
  std::string name;
};

Column open_column(const ColumnPlace& place, const SessionPtr& session) {
  const auto open = [&](size_t shard) {
    Column column = open_container(place.spec.files[shard], session)->column(place.samples, place.name);
    column.values = as_vector(column.values);
    return column;
  };
  return concatenate_columns(place.spec.files.size(), open, place.spec.text, session);
}

TablePtr numbers_of(const Column& column) {
  if (column.coded) refuse("{}: holds text or categories, not numbers", column.values->info().name);
  return column.values;
}

/// A selector is a spec if it starts with an existing file, which a column's name seldom does.
std::optional<Spec> as_spec(const std::string& selector) {
  std::optional<Spec> spec = Spec::find(selector);
  return spec && !std::filesystem::is_directory(spec->files[0]) ? spec : std::nullopt;
}

std::vector<std::string> column_selectors(const Selectors& selectors) {
  std::vector<std::string> used = {selectors.weights, selectors.labels};
  for (const std::string& condition : selectors.where) used.push_back(Condition::parse(condition).column);
  return used;
}

Request make_request(const Spec& spec, const Selectors& selectors) {
  Request request{spec.dataset, selectors.columns, {selectors.transpose, selectors.sample_axes}};
  for (const std::string& selector : column_selectors(selectors)) {
    const std::optional<Spec> other = as_spec(selector);
    std::error_code unreadable;
    if (other && !std::filesystem::equivalent(other->files[0], spec.files[0], unreadable)) continue;
    if (!selector.empty()) request.set_aside.push_back(other ? other->dataset : selector);
  }
  return request;
}

bool is_reordering(std::vector<std::string> order, std::vector<std::string> names) {
  if (order.size() != names.size()) return false;
  for (std::vector<std::string>* list : {&order, &names}) {
    for (std::string& name : *list) std::ranges::transform(name, name.begin(), to_lower);
  }
  if (order == names) return false;
  std::ranges::sort(order);
  std::ranges::sort(names);
  return order == names;
}

/// The samples of a spec, before rows are selected.
class Input {
 public:
  Input(const std::string& spec, const Selectors& selectors, SessionPtr session)
      : spec_(Spec::require(spec)), selectors_(selectors), session_(std::move(session)) {
    Request request = make_request(spec_, selectors);
    const std::unique_ptr<Container> container = open_container(spec_.files[0], session_);
    first_ = container->samples(request);
    const bool names_coordinates = request.columns.empty() && !selectors.transpose && !selectors.grid;
    if (names_coordinates && is_reordering(selectors.column_order, first_.names)) {
      request.columns = selectors.column_order;
      first_ = container->samples(request);
    }
    points_ = concatenate(spec_.files.size(), shard_opener(request), spec_.text);
    if (selectors.grid) {
      if (!selectors.weights.empty())
        refuse("{}: a grid's masses are its weights, so it takes no others", spec);
      masses_ = flatten(points_);
      points_ = grid_points(points_->info().shape, points_->info().name);
    }
  }

  const TablePtr& points() const { return points_; }

  std::string name() const {
    return spec_.dataset.empty() && !first_.dataset.empty() ? spec_.text + ":" + first_.dataset : spec_.text;
  }

  /// Null if all rows weigh the same.
  TablePtr weights() const {
    if (masses_ != nullptr) return masses_;
    const std::string& selector = selectors_.weights.empty() ? first_.weights : selectors_.weights;
    return selector.empty() ? nullptr : numbers_of(column(selector, "weights", !selectors_.weights.empty()));
  }

  Column labels() const {
    const std::string& selector = selectors_.labels.empty() ? first_.labels : selectors_.labels;
    if (selector.empty()) refuse("{}: has no labels of its own; name them with --labels", name());
    return column(selector, "labels", !selectors_.labels.empty());
  }

  std::shared_ptr<const RowSelection> selection() const {
    auto selection = std::make_shared<RowSelection>(points_->rows(), selectors_.rows, name());
    for (const std::string& text : selectors_.where) {
      const Condition condition = Condition::parse(text);
      const Column values = column(condition.column, "values of " + condition.column, true);
      if (session_->purpose == Session::Purpose::reading)
        selection->require(condition, values, session_->runtime);
    }
    return selection;
  }

 private:
  std::function<TablePtr(size_t)> shard_opener(Request request) const {
    request.dataset = first_.dataset;
    return [request, files = spec_.files, first = first_, session = session_](size_t number) {
      if (number == 0) return first.table;
      session->cache.begin_shard();
      const Samples shard = open_container(files[number], session)->samples(request);
      if (!std::equal(shard.names.begin(), shard.names.end(), first.names.begin(), first.names.end(),
                      equal_ignoring_case)) {
        refuse("{} has the columns {}, but {} has {}; --columns takes them by name", files[number],
               list_some(shard.names), files[0], list_some(first.names));
      }
      if (shard.weights != first.weights)
        refuse("only one of {} and {} has weights", files[0], files[number]);
      return shard.table;
    };
  }

  Column column(const std::string& selector, const std::string& what, bool may_be_spec) const {
    const std::optional<Spec> own = may_be_spec ? as_spec(selector) : std::nullopt;
    Column found;
    try {
      found = open_column(
          own ? ColumnPlace{*own, "", own->dataset} : ColumnPlace{spec_, first_.dataset, selector}, session_);
    } catch (const InputError& error) {
      if (own || selector.find_first_of(":.") == std::string::npos) throw;
      refuse("{}: no such file, and {}", selector, error.what());
    }
    if (found.values->rows() != points_->rows() && session_->purpose == Session::Purpose::reading) {
      refuse("{} has {} {} for the {} points of {}", found.values->info().name, found.values->rows(), what,
             points_->rows(), name());
    }
    return found;
  }

  Spec spec_;
  Selectors selectors_;
  SessionPtr session_;
  Samples first_;
  TablePtr points_;
  TablePtr masses_;
};

/// Sorts by value if all names are numbers.
std::vector<size_t> label_order(const std::vector<std::string>& names) {
  std::vector<double> numbers;
  for (const std::string& name : names) {
    const std::optional<double> number = parse_number(name);
    if (number && !std::isnan(*number)) numbers.push_back(*number);
  }
  std::vector<size_t> order(names.size());
  std::iota(order.begin(), order.end(), 0);
  std::stable_sort(order.begin(), order.end(), [&](size_t a, size_t b) {
    return numbers.size() == names.size() ? numbers[a] < numbers[b] : names[a] < names[b];
  });
  return order;
}

Labels encode_labels(const Column& column, const Runtime& runtime) {
  const Table& table = *column.values;
  Labels labels{IndexVector(table.rows()), {}};
  Dictionary dictionary;
  std::map<double, Index> known;
  for (Index row = 0; row < table.rows();) {
    runtime.check_cancelled();
    for (const double value : table.read_vector(row, std::min(table.rows_per_piece(), table.rows() - row))) {
      if (std::isnan(value) || (column.coded && !(value >= 0 && value < std::ssize(column.names)))) {
        refuse("{}: {} has no label", table.info().name, table.describe_row(row));
      }
      const auto [place, added] = known.try_emplace(value);
      if (added) {
        place->second = static_cast<Index>(
            dictionary.code(column.coded ? column.names[static_cast<size_t>(value)]
                                         : format_number(value, table.info().fits_float32)));
      }
      labels.codes[row++] = place->second;
    }
  }
  std::vector<std::string> names = dictionary.take_names();
  std::vector<Index> sorted_code(names.size());
  for (const size_t code : label_order(names)) {
    sorted_code[code] = std::ssize(labels.names);
    labels.names.push_back(std::move(names[code]));
  }
  for (Index& code : labels.codes) code = sorted_code[code];
  return labels;
}

SourcePtr open_file_source(const std::string& spec, const Selectors& selectors, const SessionPtr& session) {
  const Input input(spec, selectors, session);
  const TableInfo& all = input.points()->info();
  if (all.rows == 0 || all.width == 0) {
    refuse("{}: is empty: it has no {}", input.name(), all.rows == 0 ? "rows" : "columns");
  }
  if (all.width > kLargestDimension) {
    refuse("{}: has {} coordinates per row, above the limit of {}; see --transpose and --sample-axes",
           input.name(), all.width, kLargestDimension);
  }
  const TablePtr weights = input.weights();
  const std::shared_ptr<const RowSelection> selection = input.selection();
  SourceInfo info{.name = input.name(),
                  .rows = selection->size(),
                  .dimension = all.width,
                  .weighted = weights != nullptr,
                  .fits_float32 = all.fits_float32,
                  .resident_bytes = kBaseResidentBytes + all.resident_bytes + selection->resident_bytes() +
                                    session->cache.resident_bytes()};
  return std::make_shared<FileSource>(std::move(info), select_rows(input.points(), selection),
                                      weights != nullptr ? select_rows(weights, selection) : nullptr);
}

}  // namespace
}  // namespace stot::reading

namespace stot {

SourcePtr open_source(const std::string& spec, const Selectors& selectors, const Runtime& runtime) {
  SourcePtr source;
  with_threads(runtime.threads, [&] {
    source = reading::open_file_source(spec, selectors, std::make_shared<reading::Session>(runtime));
  });
  return source;
}

std::vector<std::string> coordinate_names(const std::string& spec, const Selectors& selectors) {
  if (selectors.transpose || selectors.grid) return {};
  try {
    const reading::Spec place = reading::Spec::require(spec);
    const auto session = std::make_shared<reading::Session>(Runtime{}, reading::Session::Purpose::shapes);
    return reading::open_container(place.files[0], session)
        ->samples(reading::make_request(place, selectors))
        .names;
  } catch (const InputError&) {
    return {};
  }
}

Labels read_labels(const std::string& spec, const Selectors& selectors, const Runtime& runtime) {
  Labels labels;
  with_threads(runtime.threads, [&] {
    const reading::Input input(spec, selectors, std::make_shared<reading::Session>(runtime));
    reading::Column column = input.labels();
    column.values = reading::select_rows(column.values, input.selection());
    labels = reading::encode_labels(column, runtime);
  });
  return labels;
}

Vector read_vector(const std::string& spec, const Runtime& runtime) {
  Vector values;
  with_threads(runtime.threads, [&] {
    const reading::Spec place = reading::Spec::require(spec);
    const reading::TablePtr table = reading::numbers_of(
        reading::open_column({place, "", place.dataset}, std::make_shared<reading::Session>(runtime)));
    MemoryBudget(runtime.memory).require(table->rows() * sizeof(double), spec);
    values.resize(table->rows());
    reading::read_complete(*table, {0, table->rows()}, values.data());
  });
  return values;
}

std::vector<std::filesystem::path> input_files(const std::string& spec, const Selectors& selectors) {
  const auto session = std::make_shared<reading::Session>(Runtime{}, reading::Session::Purpose::shapes);
  const auto attempt = [](const std::function<void()>& opening) {
    try {
      opening();
    } catch (const InputError&) {  // NOLINT(bugprone-empty-catch): opening the source reports it.
    }
  };
  const auto note_files = [&](const std::string& text) {
    std::optional<reading::Spec> found = reading::Spec::find(text);
    for (const std::string& file : found.value_or(reading::Spec{}).files) session->note_file(file);
    return found;
  };
  note_files(spec);
  for (const std::string& selector : reading::column_selectors(selectors)) {
    if (const std::optional<reading::Spec> own = note_files(selector))
      attempt([&] { reading::open_column({*own, "", own->dataset}, session); });
  }
  attempt([&] {
    const reading::Input input(spec, selectors, session);
    input.weights();
    input.selection();
    if (!selectors.labels.empty()) input.labels();
  });
  const std::set<std::string> files = session->files();
  return {files.begin(), files.end()};
}

}  // namespace stot
