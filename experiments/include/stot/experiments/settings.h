#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "stot/core/source.h"

namespace stot {

using Words = std::vector<std::string>;

/// An option's value. std::monostate is none.
using Value = std::variant<std::monostate, bool, Index, double, std::string, Words, SourcePtr>;

enum class OptionType {
  flag,      ///< bool.
  integer,   ///< Index. A whole real number such as 1e6 is accepted.
  real,      ///< double, or one of the `choices` as a string.
  bytes,     ///< Index, also written as "512M".
  text,      ///< A string; one of the `choices` if there are any.
  list,      ///< Words, written as "A,B".
  repeated,  ///< Words; the command line gives the option once for each.
  data,      ///< "FILE[:DATASET]", or what a program holds in memory: a SourcePtr, or Words for labels.
  input,     ///< The path of a file or folder that is read.
  output,    ///< The path of a file that is written. run_command() checks it before any work.
  folder,    ///< The path of a folder that is written.
};

/// An option, defined once for the command line, configs and Python.
struct OptionSpec {
  std::string name;  ///< "max-passes". Configs and Python may write "max_passes".
  OptionType type = OptionType::text;
  std::string help;
  Value fallback;  ///< The default.
  Words choices;
  std::optional<double> minimum;  ///< Inclusive.
  std::string placeholder;        ///< For --help, such as "FILE:DATASET". Empty: the type's own.
  std::string group;              ///< Its heading in --help.
  bool required = false;
  std::optional<double> maximum;  ///< Inclusive.
};

using OptionTable = std::vector<OptionSpec>;

OptionTable operator+(OptionTable first, const OptionTable& second);
/// The named options of a table.
OptionTable pick_options(const OptionTable& table, const Words& names);
/// The table with every option under the given heading.
OptionTable grouped(std::string_view group, OptionTable table);

/// The candidate that `name` most resembles.
std::string nearest_name(std::string_view name, const Words& candidates);
/// A value as the command line would give it.
std::string to_text(const Value& value);

/// Checked values for a table of options. Every fault is an InputError that names the option.
class Settings {
 public:
  explicit Settings(OptionTable table);

  const OptionTable& table() const { return table_; }
  /// Null if there is no such option.
  const OptionSpec* find(std::string_view name) const;
  /// The error for an unknown name proposes the nearest one.
  const OptionSpec& spec(std::string_view name) const;

  /// From a typed value, as a config or Python has it: "3" is no integer. std::monostate unsets.
  void set(std::string_view name, Value value);
  /// From text, as the command line has it.
  void parse(std::string_view name, std::string_view text);

  /// What was set, by the table's names. Defaults are not in it.
  const std::map<std::string, Value>& given() const { return given_; }
  /// What was set, else the default.
  const Value& value(std::string_view name) const;
  /// True if the option is in the table and has a value or a default.
  bool has(std::string_view name) const;

  // These throw if the option has no value.
  bool flag(std::string_view name) const;
  Index integer(std::string_view name) const;
  double real(std::string_view name) const;
  const std::string& text(std::string_view name) const;
  /// Empty if the option has no value.
  Words words(std::string_view name) const;
  std::vector<double> reals(std::string_view name) const;

  /// Empty unless the option is in the table and holds a T.
  template <class T>
  std::optional<T> get(std::string_view name) const {
    const T* held = find(name) != nullptr ? std::get_if<T>(&value(name)) : nullptr;
    return held != nullptr ? std::optional<T>(*held) : std::nullopt;
  }

 private:
  OptionTable table_;
  std::map<std::string, Value> given_;
};

}  // namespace stot
