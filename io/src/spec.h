#pragma once

#include <optional>
#include <string>
#include <vector>

namespace stot::reading {

/// "FILE[:DATASET]", taken apart.
struct Spec {
  std::string text;
  std::vector<std::string> files;  ///< Several for a glob, with numbers in their names sorted by value.
  std::string dataset;

  /// Empty if no file matches. Both parts may hold colons: the longest file name that exists wins.
  static std::optional<Spec> find(const std::string& text);
  /// The same, but no match is refused.
  static Spec require(const std::string& text);
};

}  // namespace stot::reading
