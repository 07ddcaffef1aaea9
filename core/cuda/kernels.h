#pragma once

// What the host may ask of the card. Each function queues its work on the default stream and returns.
// Pointers are the card's.

#include <cstddef>
#include <cstdint>
#include <limits>

#include "stot/core/sketch.h"

namespace stot::gpu {

using Count = std::int64_t;

/// Points are packed and streamed in tiles of this many.
constexpr int kTile = 128;
/// Clouds are padded with zeros to a multiple of this.
constexpr int kPadding = 2 * kTile;
/// The coordinates that the tensor cores take at once.
constexpr int kStep = 16;
/// The score of padding and of targets without weight.
template <class T>
constexpr T kExcluded = std::numeric_limits<T>::lowest() / 16;

/// Throws unless the last launch was accepted.
void check_launch();

// Packing.

/// Point i is row numbers[i] of `coordinates`, or row i if there are no numbers.
template <class T>
struct Points {
  const T* coordinates = nullptr;
  const Count* numbers = nullptr;
  int count = 0;
  int dimension = 0;
};

/// To [tile][coordinate][point], for the formulas.
template <class T>
void pack_plain(const Points<T>& points, int padded, T* packed);
/// For the tensor cores: each coordinate, times `scale`, becomes the sum of two halves.
void pack_split(const Points<float>& points, int padded, float scale, float* packed);
/// Copies the i-th row of `coordinates` to point i's row of `store`.
template <class T>
void scatter_points(const Points<T>& points, T* store);

// The tile loop. A thread owns a few points of one cloud, and the other cloud streams past them.

enum class Reducer {
  // Rows own, and targets stream. Plane 0 is the bias.
  soft,      ///< To SoftSums.
  averages,  ///< The same, with a probe (plane 1) and kFusedColumns columns of values.
  best,      ///< To BestTarget.
  // Targets own, and rows stream with the planes of write_row_planes().
  mass,          ///< To MassSums.
  squared_mass,  ///< The same, with the squares.
  sketch,        ///< The mass, and Hits.
};

constexpr int kFusedColumns = 3;
constexpr int kMostPlanes = 2 + kFusedColumns;
/// A thread takes the streamed points in runs of this many.
constexpr int kRun = 8;

/// Sums of a row's terms 2^(score - top).
template <class T>
struct alignas(16) SoftSums {
  T top;
  T sum;
  T moment;  ///< Of the terms times their exponents.
  T probe;   ///< Of the probe times the scores.
  T values[kFusedColumns];
};

template <class T>
struct BestTarget {
  T score;
  int target;
};

template <class T>
struct MassSums {
  T mass;
  T squares;
};

/// A run of rows of which the sketch may keep some pairs with one target.
template <class T>
struct alignas(16) Hit {
  T terms[kRun];
  T uniform;
  int target;
  int first_row;
};

/// One counter would be a bottleneck, so hits are dealt to several queues.
constexpr int kQueues = 64;
struct alignas(128) Counter {
  unsigned long long value;
};

template <class T>
struct HitQueues {
  Hit<T>* hits = nullptr;
  Counter* counters = nullptr;  ///< They count on when a queue is full.
  Count capacity = 0;           ///< Of each queue.
  std::uint64_t key = 0;
  const T* inverse_weights = nullptr;  ///< The targets', times the mean weight.
};

/// score = slope * the pair's value + the target's bias. The streamed cloud is cut into parts, and
/// each (part, owner) gets a partial result.
template <class T>
struct TileJob {
  const T* owners = nullptr;  ///< Packed.
  const T* streamed = nullptr;
  int owner_count = 0;  ///< Padded.
  int streamed_tiles = 0;
  int part_tiles = 0;
  int parts = 0;
  int dimension = 0;

  int formula = 0;
  double parameter = 0;
  double power = 1;

  /// Rows x targets, padded. A row reducer that computes values writes them here, times `kept_factor`.
  T* kept = nullptr;
  T kept_factor = 1;

  T slope = 0;
  const T* planes[kMostPlanes] = {};  ///< Numbers for each streamed point.
  const T* owner_bias = nullptr;
  void* partials = nullptr;
  HitQueues<T> queues;
};

/// Values are inner products. Needs compute capability 9.0.
void reduce_products(Reducer reducer, const TileJob<float>& job);
/// Up to this dimension the owners stay in shared memory, and a block takes two tiles of them.
constexpr int kResidentDimension = 64;
/// The blocks per multiprocessor of the two loops below. With more, their registers would spill.
template <class T>
constexpr int kPlainBlocks = sizeof(T) == 4 ? 3 : 2;
/// Values are costs by a formula. In float64, only for the row reducers.
template <class T>
void reduce_formula(Reducer reducer, const TileJob<T>& job);
/// Values are read from `kept`. In float32, only for the target reducers.
template <class T>
void reduce_kept(Reducer reducer, const TileJob<T>& job);

// From partial results to answers.

struct Partials {
  const void* data = nullptr;
  int parts = 0;
  int stride = 0;
};

/// C_ij - g_j - epsilon log b_j = offsets[i] - centre - score * cost_per_score
struct RowScale {
  int rows = 0;
  const double* offsets = nullptr;
  double centre = 0;
  double cost_per_score = 1;
};

template <class T>
struct SoftRows {
  SoftSums<T>* sums = nullptr;
  double* transform = nullptr;
  double* entropy = nullptr;
  double* probe_cost = nullptr;
  double probe_bias = 0;
  double* averages = nullptr;  ///< `columns` entries are written to each row, `stride` apart.
  int columns = 0;
  int stride = 0;
};

template <class T>
void finish_soft(const Partials& partials, const RowScale& scale, const SoftRows<T>& out);

struct Ranking {
  int k = 1;
  const double* ceilings = nullptr;
  Count* targets = nullptr;
  double* reduced_costs = nullptr;
};

template <class T>
void finish_best(const Partials& partials, const RowScale& scale, const Ranking& out);

template <class T>
struct RowPlanes {
  int rows = 0;
  int padded = 0;
  const SoftSums<T>* sums = nullptr;
  const double* transform = nullptr;
  const double* weights = nullptr;
  double softness = 0;
  double* heaviest = nullptr;  ///< Written: the unit of the mass.
  T* planes = nullptr;         ///< Written: 4 x padded.

  double* sketch_weights = nullptr;  ///< Written if given.
  SketchRule rule;
  const Count* numbers = nullptr;
  Count first_row = 0;
  int targets = 0;
};

/// The planes are the row's top score, and the factors that turn a term into a mass, and into the two
/// parts of its chance to be in the sketch.
template <class T>
void write_row_planes(const RowPlanes<T>& job);

/// Adds to `mass` and `squares`, where given.
template <class T>
void add_mass(const Partials& partials, int targets, const double* unit, double* mass, double* squares);

// Reducers that need a row's costs all at once.

template <class T>
struct KeptRows {
  T* values = nullptr;
  int rows = 0;
  int stride = 0;
  T slope = 0;
  const T* bias = nullptr;
};

template <class T>
void rank_kept(const KeptRows<T>& kept, const RowScale& scale, const Ranking& out);
/// In place. The functions below take the shares.
template <class T>
void turn_into_shares(const KeptRows<T>& kept, const SoftSums<T>* sums);
template <class T>
void draw_targets(const KeptRows<T>& shares, const double* uniforms, Count* drawn);
/// `values` is columns x stride. `averages` has room for `parts` times rows x columns.
template <class T>
void average_values(const KeptRows<T>& shares, const T* values, int columns, int parts, double* averages);

// Sparse matrices.

/// Entries in any order. A key is line << index_bits | index.
struct LooseEntries {
  std::uint64_t* keys = nullptr;
  float* shares = nullptr;
  Count count = 0;
  int index_bits = 0;
};

struct SparseLines {
  Sketch::Entry* entries = nullptr;
  Count* ends = nullptr;
  Count lines = 0;
};

/// Draws the pairs of each hit. `out.count` is the room, and counter kQueues counts the entries.
template <class T>
void resolve_hits(const HitQueues<T>& queues, const RowPlanes<T>& rows, const LooseEntries& out);
std::size_t sorting_bytes(const LooseEntries& loose, Count lines);
/// Sorts by line and index. The arrays of `loose` have room for twice its count, and are overwritten.
void sort_into_lines(const LooseEntries& loose, void* scratch, std::size_t bytes, const SparseLines& out);
/// The entries of the transpose.
void loosen_transposed(const SparseLines& matrix, const LooseEntries& out);

struct SparseProduct {
  const double* vector = nullptr;   ///< Null: ones.
  const double* factors = nullptr;  ///< If given, each result is multiplied by its own.
  bool squared = false;             ///< Takes the squares of the entries.
};

void multiply_sparse(const SparseLines& matrix, const SparseProduct& product, double* out);
/// factors = scale * weights / factors, or 0 where that is undefined.
void divide_weights(const double* weights, double scale, Count count, double* factors);

}  // namespace stot::gpu
