#include "stot/io/inspect.h"

#include <algorithm>

#include "formats/format.h"
#include "spec.h"
#include "storage/refuse.h"
#include "stot/core/survey.h"
#include "text/words.h"

namespace stot {
namespace {

Listing make_entry(reading::Item item, const std::string& files) {
  Listing entry{.name = item.name,
                .shape = std::move(item.shape),
                .type = std::move(item.type),
                .storage = std::move(item.storage),
                .columns = std::move(item.columns),
                .problem = std::move(item.problem),
                .rows = item.rows,
                .dimension = item.width};
  if (!entry.problem.empty()) return entry;
  entry.arguments = {item.name.empty() ? files : files + ":" + item.name};
  if (!item.suggested_columns.empty()) {
    entry.arguments.insert(entry.arguments.end(), {"--columns", reading::join(item.suggested_columns, ",")});
  }
  return entry;
}

Description describe_samples(const std::string& spec, const Selectors& selectors, const Runtime& runtime) {
  const SourcePtr source = open_source(spec, selectors, runtime);
  MemoryBudget(runtime.memory).require(source->info().resident_bytes, "reading " + source->info().name);
  Survey survey = check_source(source, Cost(), "source", runtime).survey;
  return {.name = source->info().name,
          .rows = survey.rows,
          .dimension = source->info().dimension,
          .weighted = source->info().weighted,
          .mean = std::move(survey.mean),
          .lowest = std::move(survey.lowest),
          .highest = std::move(survey.highest)};
}

/// True if `dataset` means one entry, which needs no more arguments.
bool is_chosen(const std::vector<Listing>& entries, const std::string& dataset) {
  return std::any_of(entries.begin(), entries.end(), [&](const Listing& entry) {
    const bool is_meant = entry.name == (dataset.empty() ? "points" : dataset) || "/" + entry.name == dataset;
    return (is_meant || entry.name.empty()) && entry.arguments.size() <= 1;
  });
}

bool selects_something(const Selectors& selectors) {
  return !selectors.columns.empty() || selectors.transpose || selectors.sample_axes != 1 || selectors.grid ||
         !selectors.rows.empty() || !selectors.where.empty() || !selectors.weights.empty();
}

}  // namespace

Inspection inspect(const std::string& spec, const Selectors& selectors, const Runtime& runtime) {
  const reading::Spec place = reading::Spec::require(spec);
  const std::string files =
      place.dataset.empty() ? spec : spec.substr(0, spec.size() - place.dataset.size() - 1);
  Inspection inspection;
  with_threads(runtime.threads, [&] {
    const auto container =
        reading::open_container(place.files[0], std::make_shared<reading::Session>(runtime));
    inspection.format = container->format();
    for (reading::Item& item : container->list(place.dataset))
      inspection.entries.push_back(make_entry(std::move(item), files));
    if (place.files.size() > 1)
      inspection.format += fmt::format(", the first of {} shards", place.files.size());
    try {
      inspection.description = describe_samples(spec, selectors, runtime);
    } catch (const InputError& error) {
      // A listing is an answer if the user has yet to choose from it.
      if (is_chosen(inspection.entries, place.dataset) || place.files.size() > 1 ||
          selects_something(selectors))
        throw;
      inspection.problem = error.what();
    }
  });
  return inspection;
}

}  // namespace stot
