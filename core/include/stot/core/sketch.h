#pragma once

#include <cstdint>
#include <optional>
#include <vector>

namespace stot {

/// A sparse random matrix whose expectation is the plan, row by row. Rows carry no identity, because
/// the Hessian on the targets, which the sketch stands in for, is a sum over rows.
struct Sketch {
  struct Entry {
    std::int32_t target;
    float share;  ///< Of its row's weight.
  };

  std::vector<Entry> entries;
  std::vector<std::int64_t> row_ends;
  std::vector<double> row_weights;

  /// Ends the row whose entries were just pushed. A row without entries is dropped.
  void close_row(double weight);
  void append(const Sketch& other);
  void clear();
};

/// How a Sketch is drawn. Row i is kept with probability t_i = min(1, rows_per_weight a_i), and then its
/// pair (i, j), which has the share p_ij of the row, with probability
///
///     q_ij = min(1, density p_ij (1 / max(1 - max_j p_ij, 1e-3) + a_i / (t_i b_j))).
///
/// The first term spends a row's samples on what lies outside its favourite target, which small epsilon
/// and separate clusters need. The second gives each target its share, which uneven weights need.
struct SketchRule {
  static constexpr double kLeastSpread = 1e-3;

  double density = 16;
  double rows_per_weight = 1e300;
  std::uint64_t key = 0;  ///< With the row's number, it fixes the row's draws.

  /// A kept row, for which q_ij = min(1, p_ij (flat + per_inverse_weight / b_j)).
  struct Row {
    std::uint64_t key;
    double weight;  ///< a_i / t_i.
    double flat;
    double per_inverse_weight;
  };

  /// Empty if the row is left out.
  std::optional<Row> draw_row(std::int64_t row, double weight, double largest_share) const;
};

}  // namespace stot
