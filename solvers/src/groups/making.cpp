#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <unordered_map>
#include <unordered_set>

#include "stot/core/error.h"
#include "stot/core/pipeline.h"
#include "stot/core/survey.h"
#include "stot/solvers/groups.h"

namespace stot {
namespace {

/// Collects a group's rows in ascending order.
struct GroupDraft {
  void add(Index row, double weight) {
    if (weight == 0) return;
    rows.push_back(row);
    weights.push_back(weight);
  }
  Group finish(std::string name) {
    return {std::move(name), std::move(rows), Eigen::Map<const Vector>(weights.data(), std::ssize(weights))};
  }

  std::vector<Index> rows;
  std::vector<double> weights;
};

Index finite_rows(const Source& source) {
  if (source.info().rows) return *source.info().rows;
  throw InputError(fmt::format("{} is endless, so it cannot be split into groups", source.info().name));
}

void require_label_per_row(const Source& source, const std::vector<std::string>& labels) {
  if (std::ssize(labels) == finite_rows(source)) return;
  throw InputError(fmt::format("{} has {} rows, but there are {} labels", source.info().name,
                               finite_rows(source), labels.size()));
}

/// Finds the vector of a word as it stands in running text.
class Vocabulary {
 public:
  Vocabulary(const std::vector<std::string>& words, const std::vector<std::string>& stop_words) {
    rows_.reserve(words.size());
    for (Index row = 0; row < std::ssize(words); ++row) rows_.emplace(words[row], row);
    for (const std::string& word : stop_words) stop_words_.insert(lower_case(word));
  }

  std::map<Index, double> count_words(std::string_view text) const {
    constexpr std::string_view kSpace = " \t\r\n\f\v";
    std::map<Index, double> counts;
    for (size_t start = 0; (start = text.find_first_not_of(kSpace, start)) != std::string_view::npos;) {
      const std::string_view word = text.substr(start, text.find_first_of(kSpace, start) - start);
      if (const std::optional<Index> row = find(word)) counts[*row] += 1;
      start += word.size();
    }
    return counts;
  }

 private:
  static std::string lower_case(std::string_view word) {
    std::string lower(word);
    for (char& letter : lower)
      letter = letter >= 'A' && letter <= 'Z' ? static_cast<char>(letter - 'A' + 'a') : letter;
    return lower;
  }

  static std::string_view without_punctuation(std::string_view word) {
    static constexpr std::string_view kMarks[] = {".", ",", ";", ":", "!", "?", "\"", "'",     "(",
                                                  ")", "[", "]", "{", "}", "*", "_",  "-",     "“",
                                                  "”", "‘", "’", "«", "»", "…", "—",  "\uFEFF"};
    for (size_t before = 0; before != word.size();) {
      before = word.size();
      for (const std::string_view mark : kMarks) {
        if (word.starts_with(mark)) word.remove_prefix(mark.size());
        if (word.ends_with(mark)) word.remove_suffix(mark.size());
      }
    }
    return word;
  }

  std::optional<Index> find(std::string_view word) const {
    const std::string_view bare = without_punctuation(word);
    const std::string lower = lower_case(bare);
    if (stop_words_.contains(bare.empty() ? std::string(word) : lower)) return std::nullopt;
    for (const std::string_view form : {word, bare, std::string_view(lower)}) {
      if (const auto found = rows_.find(form); found != rows_.end()) return found->second;
    }
    return std::nullopt;
  }

  std::unordered_map<std::string_view, Index> rows_;
  std::unordered_set<std::string> stop_words_;
};

/// Loads only the rows that the groups use, and renumbers the groups to match.
void load_used_rows(std::vector<Groups>& lists, const Source& source, const Runtime& runtime) {
  std::vector<Index> places(finite_rows(source), -1);
  const auto for_each_row = [&](const auto& visit) {
    for (Groups& groups : lists) {
      for (Group& group : groups.members) std::for_each(group.rows.begin(), group.rows.end(), visit);
    }
  };
  for_each_row([&](Index row) { places[row] = 0; });
  Index used = 0;
  for (Index& place : places) place = place == 0 ? used++ : -1;
  for_each_row([&](Index& row) { row = places[row]; });

  MemoryBudget(runtime.memory)
      .require(used * source.info().dimension * Index{sizeof(double)}, "the word vectors");
  const auto points = std::make_shared<Matrix>(used, source.info().dimension);
  stream_rows(source, {}, runtime, [&](const Batch& batch) {
    check_batch(batch, source, {}, "word");
    for (Index i = 0; i < batch.size; ++i) {
      if (const Index place = places[batch.row_number(i)]; place >= 0)
        points->row(place) = batch.point_matrix().row(i);
    }
  });
  for (Groups& groups : lists) groups.points = points;
}

}  // namespace

Groups groups_by_label(const SourcePtr& points, const std::vector<std::string>& labels,
                       const Runtime& runtime) {
  require_label_per_row(*points, labels);
  const Index rows = std::ssize(labels);
  MemoryBudget(runtime.memory)
      .require(rows * (points->info().dimension + 8) * Index{sizeof(double)}, "the groups' points");
  Groups groups{.points = std::make_shared<Matrix>(load_measure(points, {}, "grouped", runtime).points)};
  Vector weights(rows);
  points->read_weights({0, rows}, weights.data());

  std::unordered_map<std::string_view, Index> places;
  std::vector<std::pair<std::string_view, GroupDraft>> drafts;
  for (Index row = 0; row < rows; ++row) {
    const auto [place, is_new] = places.try_emplace(labels[row], std::ssize(drafts));
    if (is_new) drafts.emplace_back(labels[row], GroupDraft{});
    drafts[place->second].second.add(row, weights[row]);
  }
  for (auto& [label, draft] : drafts) {
    if (draft.rows.empty()) {
      throw InputError(
          fmt::format("{}: the weights of the group '{}' sum to zero", points->info().name, label));
    }
    groups.members.push_back(draft.finish(std::string(label)));
  }
  return groups;
}

Groups groups_from_histograms(const SourcePtr& masses, std::shared_ptr<const Matrix> bins,
                              const Runtime& runtime) {
  const std::string& name = masses->info().name;
  if (masses->info().dimension != bins->rows()) {
    throw InputError(fmt::format("{} has {} masses per row, but there are {} bins", name,
                                 masses->info().dimension, bins->rows()));
  }
  Groups groups{.points = std::move(bins)};
  groups.members.reserve(finite_rows(*masses));
  MemoryBudget budget(runtime.memory);
  stream_rows(*masses, {}, runtime, [&](const Batch& batch) {
    for (Index i = 0; i < batch.size; ++i) {
      const auto refuse = [&](std::string_view cause) {
        throw InputError(fmt::format("{}, {}: {}", name, masses->describe_row(batch.row_number(i)), cause));
      };
      GroupDraft draft;
      for (Index bin = 0; bin < batch.dimension; ++bin) {
        const double mass = batch.point(i)[bin];
        if (!(mass >= 0 && std::isfinite(mass))) refuse(fmt::format("bin {} has a mass of {}", bin, mass));
        draft.add(bin, mass);
      }
      if (draft.rows.empty()) refuse("the histogram is empty");
      budget.require(std::ssize(draft.rows) * 3 * Index{sizeof(double)}, "the histograms");
      groups.members.push_back(draft.finish(std::to_string(batch.row_number(i))));
    }
  });
  return groups;
}

std::vector<Groups> groups_from_documents(const std::vector<std::vector<Document>>& lists,
                                          const SourcePtr& vectors, const std::vector<std::string>& words,
                                          const std::vector<std::string>& stop_words,
                                          const Runtime& runtime) {
  require_label_per_row(*vectors, words);
  const Vocabulary vocabulary(words, stop_words);
  std::vector<Groups> made;
  for (const std::vector<Document>& documents : lists) {
    Groups& groups = made.emplace_back();
    for (const Document& document : documents) {
      runtime.check_cancelled();
      GroupDraft draft;
      for (const auto& [row, count] : vocabulary.count_words(document.text)) draft.add(row, count);
      if (draft.rows.empty()) {
        throw InputError(fmt::format("{}: no known word; none has a vector in {}{}", document.name,
                                     vectors->info().name, stop_words.empty() ? "" : ", stop words apart"));
      }
      groups.members.push_back(draft.finish(document.name));
    }
  }
  load_used_rows(made, *vectors, runtime);
  return made;
}

}  // namespace stot
