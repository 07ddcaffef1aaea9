#include "stot/experiments/inputs.h"

#include <fmt/format.h>

#include <algorithm>

#include "commands/selectors.h"
#include "stot/core/error.h"
#include "stot/core/samplers.h"

namespace stot {
namespace {

/// A source with other weights than its own.
class Reweighted final : public Source {
 public:
  Reweighted(SourcePtr source, Vector weights, std::string_view option)
      : source_(std::move(source)), weights_(std::move(weights)), info_(source_->info()) {
    if (!info_.rows) throw InputError(fmt::format("{} is endless, so it cannot have {}", info_.name, option));
    if (weights_.size() != *info_.rows) {
      throw InputError(fmt::format("{} has {} weights, but {} has {} rows", option, weights_.size(),
                                   info_.name, *info_.rows));
    }
    info_.weighted = true;
    info_.resident_bytes += weights_.size() * Index(sizeof(double));
  }

  const SourceInfo& info() const override { return info_; }
  void read(RowRange rows, double* points) const override { source_->read(rows, points); }
  void read_weights(RowRange rows, double* weights) const override {
    std::copy_n(weights_.data() + rows.first, rows.count, weights);
  }
  std::string describe_row(Index row) const override { return source_->describe_row(row); }

 private:
  SourcePtr source_;
  Vector weights_;
  SourceInfo info_;
};

std::string with_prefix(std::string_view prefix, std::string_view name) {
  return std::string(prefix).append(name);
}

bool names_a_file(const Settings& settings, std::string_view name) {
  const auto spec = settings.get<std::string>(name);
  return spec && (!spec->starts_with('@') || std::filesystem::exists(spec->substr(0, spec->find(':'))));
}

Words columns_of(const Settings& settings, const std::string& name) {
  if (settings.find(name) == nullptr || !names_a_file(settings, name)) return {};
  return coordinate_names(settings.text(name), make_selectors(settings, name + "-"));
}

SourcePtr open_sampler(const std::string& spec, std::string_view name, Index dimension, std::uint64_t seed) {
  if (spec != "@gaussian" && spec != "@uniform") {
    throw InputError(
        fmt::format("{}: no such file or endless source; there are @gaussian and @uniform", spec));
  }
  if (dimension == 0) {
    throw InputError(fmt::format(
        "{} is endless, and the {} must be finite; `stot generate` writes a sample of it to a file", spec,
        name));
  }
  return spec == "@gaussian" ? gaussian_sampler(dimension, seed) : uniform_sampler(dimension, seed);
}

}  // namespace

OptionTable selector_options(std::string_view prefix) {
  OptionTable table = {
      {.name = "columns",
       .type = OptionType::list,
       .help = "The table columns, compound fields or datasets of a group that are the coordinates"},
      {.name = "transpose", .type = OptionType::flag, .help = "Samples are columns, not rows"},
      {.name = "sample-axes",
       .type = OptionType::integer,
       .help = "How many axes count samples; the others are flattened into coordinates",
       .fallback = Index{1},
       .minimum = 1,
       .maximum = 32},
      {.name = "rows", .help = "Keep rows I to J - 1, counting from 0", .placeholder = "I:J[:STEP]"},
      {.name = "where",
       .type = OptionType::repeated,
       .help = "Keep the rows whose COLUMN is VALUE (!= for the others); may be repeated",
       .placeholder = "COLUMN=VALUE"},
      {.name = "weights",
       .type = OptionType::data,
       .help = "One weight per row, at any scale: a dataset, or a column of the same file"},
      {.name = "labels", .type = OptionType::data, .help = "One class per row, given like the weights"},
      {.name = "grid",
       .type = OptionType::flag,
       .help = "The array holds masses; the points are their indices"},
  };
  const std::string_view owner = prefix.substr(0, prefix.size() - 1);
  for (OptionSpec& spec : table) {
    spec.name.insert(0, prefix);
    spec.group = prefix.empty() ? "Selecting data" : fmt::format("Selecting the {}", owner);
  }
  return table;
}

OptionSpec data_argument(std::string name, std::string help) {
  return {.name = std::move(name), .type = OptionType::data, .help = std::move(help), .required = true};
}

Selectors make_selectors(const Settings& settings, std::string_view prefix) {
  const auto own = [prefix](std::string_view name) { return with_prefix(prefix, name); };
  return {.columns = settings.words(own("columns")),
          .transpose = settings.get<bool>(own("transpose")).value_or(false),
          .sample_axes = int(settings.get<Index>(own("sample-axes")).value_or(1)),
          .rows = settings.get<std::string>(own("rows")).value_or(""),
          .where = settings.words(own("where")),
          .weights = settings.get<std::string>(own("weights")).value_or(""),
          .labels = settings.get<std::string>(own("labels")).value_or(""),
          .grid = settings.get<bool>(own("grid")).value_or(false)};
}

Vector open_weights(const Settings& settings, std::string_view name, const Runtime& runtime) {
  if (!settings.has(name)) return {};
  if (const auto spec = settings.get<std::string>(name)) return read_vector(*spec, runtime);
  const SourcePtr list = settings.get<SourcePtr>(name).value_or(nullptr);
  if (!list || list->info().rows.value_or(0) == 0 || list->info().dimension != 1) {
    throw InputError(fmt::format("{} must be one number per row", name));
  }
  Vector weights(*list->info().rows);
  list->read({0, weights.size()}, weights.data());
  return weights;
}

void refuse_selectors(const Settings& settings, std::string_view prefix, const Words& allowed,
                      std::string_view reason) {
  for (const auto& [name, value] : settings.given()) {
    if (!name.starts_with(prefix) || value == settings.spec(name).fallback) continue;
    const std::string bare = name.substr(prefix.size());
    static const Settings selectors(selector_options());
    if (selectors.find(bare) != nullptr && std::ranges::find(allowed, bare) == allowed.end()) {
      throw InputError(fmt::format("{} does not apply: {}", name, reason));
    }
  }
}

Words cloud_columns(const Settings& settings) {
  Words names = columns_of(settings, "source");
  return names.empty() ? columns_of(settings, "target") : names;
}

SourcePtr open_input(const Settings& settings, std::string_view name, std::string_view prefix,
                     const Runtime& runtime, Index dimension) {
  const bool follows = name == "target" && names_a_file(settings, name);
  return open_input_in_order(settings, name, prefix, runtime,
                             follows ? columns_of(settings, "source") : Words(), dimension);
}

SourcePtr open_input_in_order(const Settings& settings, std::string_view name, std::string_view prefix,
                              const Runtime& runtime, Words order, Index dimension) {
  const std::string weights = with_prefix(prefix, "weights");
  SourcePtr source;
  if (names_a_file(settings, name)) {
    Selectors selectors = make_selectors(settings, prefix);
    selectors.column_order = std::move(order);
    source = open_source(settings.text(name), selectors, runtime);
    if (settings.get<std::string>(weights)) return source;
  } else {
    if (settings.get<Words>(name)) throw InputError(fmt::format("the {} must hold numbers", name));
    source = settings.get<SourcePtr>(name).value_or(nullptr);
    if (!source) source = open_sampler(settings.text(name), name, dimension, runtime.seed);
    refuse_selectors(settings, prefix, {"weights", "labels"}, fmt::format("the {} is not a file", name));
  }
  if (!settings.has(weights)) return source;
  return std::make_shared<Reweighted>(source, open_weights(settings, weights, runtime), weights);
}

std::pair<SourcePtr, SourcePtr> open_clouds(const Settings& settings, const Runtime& runtime) {
  const SourcePtr target = open_input(settings, "target", "target-", runtime);
  return {open_input(settings, "source", "source-", runtime, target->info().dimension), target};
}

Words open_labels(const Settings& settings, std::string_view name, std::string_view prefix,
                  const Runtime& runtime) {
  const std::string option = with_prefix(prefix, "labels");
  if (!settings.has(option)) return {};
  if (auto words = settings.get<Words>(option)) return std::move(*words);
  if (!settings.get<std::string>(option) || !names_a_file(settings, name)) {
    throw InputError(fmt::format("{} must be a list, with one class per row of the {}", option, name));
  }
  const Labels labels = read_labels(settings.text(name), make_selectors(settings, prefix), runtime);
  Words words;
  words.reserve(labels.codes.size());
  for (const Index code : labels.codes) words.push_back(labels.names[code]);
  return words;
}

}  // namespace stot
