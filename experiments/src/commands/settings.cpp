#include "stot/experiments/settings.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "commands/values.h"
#include "stot/core/error.h"

namespace stot {
namespace {

Index edit_distance(std::string_view from, std::string_view to) {
  std::vector<Index> row(to.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : from) {
    Index diagonal = row[0]++;
    for (size_t j = 1; j < row.size(); ++j) {
      const Index best = std::min({row[j] + 1, row[j - 1] + 1, diagonal + (letter == to[j - 1] ? 0 : 1)});
      diagonal = std::exchange(row[j], best);
    }
  }
  return row.back();
}

template <class T>
const T& required_value(const Settings& settings, std::string_view name) {
  const T* held = std::get_if<T>(&settings.value(name));
  if (held == nullptr) throw InputError(fmt::format("{} is required", name));
  return *held;
}

}  // namespace

OptionTable operator+(OptionTable first, const OptionTable& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

OptionTable pick_options(const OptionTable& table, const Words& names) {
  const Settings all(table);
  OptionTable picked;
  for (const std::string& name : names) picked.push_back(all.spec(name));
  return picked;
}

OptionTable grouped(std::string_view group, OptionTable table) {
  for (OptionSpec& spec : table) spec.group = group;
  return table;
}

std::string nearest_name(std::string_view name, const Words& candidates) {
  // "tolerance" means "tol", and "weights" means "source-weights", however many letters lie between.
  const auto remoteness = [name](std::string_view candidate) {
    const auto distance = double(edit_distance(name, candidate));
    const bool contained = name.starts_with(candidate) || candidate.find(name) != std::string_view::npos;
    return contained ? std::min(distance, 1.5 + distance / 100) : distance;
  };
  const auto nearest = std::ranges::min_element(candidates, {}, remoteness);
  return nearest != candidates.end() ? *nearest : std::string();
}

Settings::Settings(OptionTable table) : table_(std::move(table)) {
  for (OptionSpec& option : table_) {
    if (!std::holds_alternative<std::monostate>(option.fallback)) {
      option.fallback = fit_to_option(option, std::move(option.fallback));
    } else if (option.type == OptionType::flag) {
      option.fallback = false;
    }
  }
}

const OptionSpec* Settings::find(std::string_view name) const {
  const auto same_letter = [](char typed, char own) { return typed == own || (typed == '_' && own == '-'); };
  for (const OptionSpec& option : table_) {
    if (std::ranges::equal(name, option.name, same_letter)) return &option;
  }
  return nullptr;
}

const OptionSpec& Settings::spec(std::string_view name) const {
  if (const OptionSpec* option = find(name)) return *option;
  Words names;
  for (const OptionSpec& option : table_) names.push_back(option.name);
  if (name.find('_') != std::string_view::npos) {
    for (std::string& own : names) std::ranges::replace(own, '-', '_');
  }
  throw InputError(fmt::format("unknown option '{}'; did you mean '{}'?", name, nearest_name(name, names)));
}

void Settings::set(std::string_view name, Value value) {
  const OptionSpec& option = spec(name);
  if (std::holds_alternative<std::monostate>(value)) {
    given_.erase(option.name);
  } else {
    given_[option.name] = fit_to_option(option, std::move(value));
  }
}

void Settings::parse(std::string_view name, std::string_view text) {
  set(name, value_from_text(spec(name), text));
}

const Value& Settings::value(std::string_view name) const {
  const OptionSpec& option = spec(name);
  const auto found = given_.find(option.name);
  return found != given_.end() ? found->second : option.fallback;
}

bool Settings::has(std::string_view name) const {
  return find(name) != nullptr && !std::holds_alternative<std::monostate>(value(name));
}

bool Settings::flag(std::string_view name) const { return required_value<bool>(*this, name); }
Index Settings::integer(std::string_view name) const { return required_value<Index>(*this, name); }
double Settings::real(std::string_view name) const { return required_value<double>(*this, name); }

const std::string& Settings::text(std::string_view name) const {
  return required_value<std::string>(*this, name);
}

Words Settings::words(std::string_view name) const { return get<Words>(name).value_or(Words()); }

std::vector<double> Settings::reals(std::string_view name) const {
  std::vector<double> numbers;
  for (const std::string& word : words(name)) {
    const std::optional<double> number = parse_real(word);
    if (!number || std::isnan(*number))
      throw InputError(fmt::format("{} must hold numbers, not '{}'", name, word));
    numbers.push_back(*number);
  }
  return numbers;
}

}  // namespace stot
