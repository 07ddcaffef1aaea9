#pragma once

#include <cstdint>

namespace stot::cpu {

/// Rows that are scored together, in registers.
constexpr std::int64_t kTileRows = 6;
/// The most targets that one kernel call covers. A tile of their scores stays in the first-level cache.
constexpr std::int64_t kMostChunk = 1024;
/// Vectors whose sketch chances are added up and tested against one random number.
constexpr std::int64_t kStratumVectors = 8;

/// Exponentials are never below 2 to this power, which keeps slow subnormal numbers away.
template <class T>
constexpr T kLeastExponent = sizeof(T) == 4 ? -60 : -500;

/// scores[r][j] = bias[j] - slope * cost(rows[r], target j), for kTileRows rows and `count` targets.
template <class T>
struct ScoreTile {
  const T* const* rows;  ///< Coordinates, or for Kernels::rescore the costs themselves.
  const T* panels;       ///< Targets as [panel][coordinate][Kernels::panel].
  std::int64_t dimension;
  std::int64_t count;  ///< A multiple of Kernels::panel.
  const T* bias;
  T slope;
  T* const* scores;
  T* maxima;  ///< The largest score of each row.
  double parameter = 0;
  double power = 1;
  const char* prefetch = nullptr;  ///< If given, one cache line from here is fetched per coordinate.
  std::int64_t next_scores = 0;  ///< If not 0, the next call writes this far on, and those lines are fetched.
};

template <class T>
struct Exponentials {
  T sum;     ///< Of 2^z.
  T moment;  ///< Of z 2^z.
};

/// One row's draws for a sketch: target j is kept with chance min(1, terms[j] (flat + slope * extra[j])).
template <class T>
struct SketchDraw {
  const T* terms;
  const T* extra;  ///< Null if slope is 0.
  std::int64_t count;
  T flat;
  T slope;
  const T* noise;  ///< `count` uniform numbers. They are rotated by `turn`, so that rows differ.
  T turn;
};

/// The SIMD routines for one number type on one instruction set. Arrays start on a cache line, and
/// counts are multiples of `panel`.
template <class T>
struct Kernels {
  using Score = void (*)(const ScoreTile<T>&);

  std::int64_t panel;
  Score (*score)(int formula);
  Score score_product;  ///< The cost is minus the inner product.
  Score rescore;

  /// Replaces each score s by 2^z, with z = s - shift. Meanwhile it fetches `count` entries of `ahead`.
  Exponentials<T> (*exponentiate)(T* scores, std::int64_t count, T shift, const T* ahead);
  /// sums[j] += sum_r weights[r] terms[r][j], or the same with squares, over kTileRows rows.
  void (*add_rows)(const T* const* terms, const T* weights, std::int64_t count, T* sums);
  void (*add_squared_rows)(const T* const* terms, const T* weights, std::int64_t count, T* sums);
  /// sums[j] += scale * terms[j], for any count and alignment.
  void (*add_scaled)(const T* terms, double scale, std::int64_t count, double* sums);
  T (*dot)(const T* left, const T* right, std::int64_t count);
  /// The first index from `from` on whose score exceeds `threshold`, or `count`.
  std::int64_t (*find_above)(const T* scores, std::int64_t from, std::int64_t count, T threshold);
  /// Writes, in no order, indices of scores that reach `threshold`, among which are the k largest, and
  /// returns their number. There is room for count + 1, and k is at most an eighth of the panel.
  std::int64_t (*shortlist)(const T* scores, std::int64_t count, std::int64_t k, T threshold,
                            std::int32_t* kept);
  /// Writes the kept indices, of which there is room for count + 1, and returns their number.
  std::int64_t (*draw)(const SketchDraw<T>&, std::int32_t* kept);
};

/// For the best instruction set that the processor has.
template <class T>
const Kernels<T>& best_kernels();

}  // namespace stot::cpu
