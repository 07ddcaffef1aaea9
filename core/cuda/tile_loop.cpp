#include "tile_loop.h"

namespace stot::gpu {
namespace {

/// Longer parts would make float32 sums inaccurate.
constexpr Index kMostTiles = 256;
/// The numbers of parts that are weighed.
constexpr Index kMostChoices = 128;

}  // namespace

template <class T>
TileLoop<T>::TileLoop(const Cost& cost, const cpu::Frame& frame, Index targets)
    : cost_(cost), frame_(frame), padded_targets_(static_cast<int>(round_up(targets, kPadding))) {
  // Up to here the ordinary cores keep up with the exponentials, and they round less.
  constexpr Index kLowDimension = 2;
  const bool tensor = frame.is_product() && card().has_tensor_path && frame.dimension() > kLowDimension;
  path_ = cost.kind() != Cost::Kind::built_in ? Path::given : tensor ? Path::tensor : Path::formula;
}

template <class T>
double TileLoop<T>::pack(const Placed<T>& placed, Array<T>& packed) const {
  const auto padded = static_cast<int>(round_up(placed.points.count, kPadding));
  if constexpr (sizeof(T) == 4) {
    if (path_ == Path::tensor) {
      // High in the range of a half, so that the low halves keep their digits.
      constexpr int kTopExponent = 14;
      constexpr double kWidest = 0x1p40;
      const double scale =
          std::exp2(kTopExponent - std::ilogb(std::clamp(placed.longest(), 1 / kWidest, kWidest)));
      pack_split(placed.points, padded, static_cast<float>(scale),
                 packed.reserve(padded * round_up(frame_.dimension(), kStep)));
      return scale;
    }
  }
  pack_plain(placed.points, padded, packed.reserve(padded * frame_.dimension()));
  return 1;
}

template <class T>
void TileLoop<T>::set_target(const Placed<T>& target) {
  target_scale_ = pack(target, targets_);
}

template <class T>
void TileLoop<T>::set_rows(const Piece<T>& rows, bool keep) {
  padded_rows_ = static_cast<int>(round_up(rows.points.count, kPadding));
  kept_is_filled_ = path_ == Path::given;
  if (path_ == Path::given) {
    kept_ = const_cast<T*>(rows.points.coordinates);
    return;
  }
  row_scale_ = pack(rows, rows_);
  kept_ = keep ? workspace_.reserve(Count{padded_rows_} * padded_targets_) : nullptr;
}

template <class T>
void TileLoop<T>::release() {
  rows_ = {};
  workspace_ = {};
  partials_ = {};
}

template <class T>
bool TileLoop<T>::prefers_keeping() const {
  constexpr Index kCheapOnTensorCores = 256;
  constexpr Index kCheapByFormula = 16;
  return sizeof(T) == 8 ||
         frame_.dimension() > (path_ == Path::tensor ? kCheapOnTensorCores : kCheapByFormula);
}

template <class T>
Index TileLoop<T>::most_rows(bool keep) const {
  // The rows stay in the second-level cache, and the next ones can be sent meanwhile.
  constexpr Index kRowBytes = Index{16} << 20;
  constexpr Index kGivenBytes = Index{128} << 20;
  constexpr Index kKeptBytes = Index{2} << 30;
  constexpr Index kMostRows = Index{1} << 18;
  const Index dimension = std::max<Index>(frame_.dimension(), 1);
  const Index operations = Index{1} << (path_ == Path::tensor ? 45 : 41);
  const Index cost_bytes = padded_targets_ * Index{sizeof(T)};
  Index rows =
      std::min(kRowBytes / (dimension * Index{sizeof(T)}), operations / (dimension + 16) / padded_targets_);
  if (keep) rows = std::min(rows, kKeptBytes / cost_bytes);
  if (path_ == Path::given) rows = kGivenBytes / cost_bytes;
  return std::clamp<Index>(rows / kPadding * kPadding, kPadding, kMostRows);
}

template <class T>
cpu::Roundings TileLoop<T>::cost_roundings() const {
  if (path_ != Path::tensor) return frame_.formula_roundings(cost_.power());
  // The halves miss a little of each product. A step cuts its 17 addends to 25 bits, and their sum to 24.
  const Index steps = std::min<Index>(divide_up(frame_.dimension(), kStep), kResidentDimension / kStep);
  const Index stages = divide_up(frame_.dimension(), kResidentDimension);
  return {.most = static_cast<double>(12 + 11 * steps + stages),
          .usual = 8 + 2 * steps + std::sqrt(static_cast<double>(frame_.dimension())) / 8};
}

template <class T>
cpu::Roundings TileLoop<T>::sum_roundings() const {
  // A thread adds up a few runs of each tile of its part, and then the parts are merged.
  constexpr Index kAdditionsPerTile = 4;
  const Index tiles = padded_targets_ / kTile;
  const Index parts = std::min(tiles, divide_up(tiles, kMostTiles) + kMostChoices);
  return {.most = static_cast<double>(48 + kAdditionsPerTile * std::min(tiles, kMostTiles) + 4 * parts),
          .usual = 16};
}

template <class T>
void TileLoop<T>::cut_into_parts(TileJob<T>& job, bool on_tensor_cores) const {
  const bool resident = on_tensor_cores && job.dimension <= kResidentDimension;
  const Index owner_blocks = job.owner_count / (resident ? 2 * kTile : kTile);
  const Index at_once = Index{card().multiprocessors} * (on_tensor_cores ? 1 : kPlainBlocks<T>);
  const double tiles_per_start = resident ? 3 : 1;
  double fastest = std::numeric_limits<double>::infinity();
  const Index fewest = divide_up(job.streamed_tiles, kMostTiles);
  for (Index wanted = fewest; wanted < fewest + kMostChoices; ++wanted) {
    const Index tiles = divide_up(job.streamed_tiles, wanted);
    const Index parts = divide_up(job.streamed_tiles, tiles);
    const double time = divide_up(owner_blocks * parts, at_once) * (tiles + tiles_per_start) + 0.05 * parts;
    if (time >= fastest) continue;
    fastest = time;
    job.part_tiles = static_cast<int>(tiles);
    job.parts = static_cast<int>(parts);
  }
}

template <class T>
Partials TileLoop<T>::reduce(Reducer reducer, TileJob<T> job) {
  const bool rows_own = reducer < Reducer::mass;
  const bool from_memory = kept_is_filled_ && (!rows_own || sizeof(T) == 8);
  const bool on_tensor_cores = path_ == Path::tensor && !from_memory;
  job.owners = (rows_own ? rows_ : targets_).data();
  job.streamed = (rows_own ? targets_ : rows_).data();
  job.owner_count = rows_own ? padded_rows_ : padded_targets_;
  job.streamed_tiles = (rows_own ? padded_targets_ : padded_rows_) / kTile;
  job.dimension = static_cast<int>(frame_.dimension());
  static const int inner_product = Cost::parse("dot").formula();
  job.formula = frame_.is_product() ? inner_product : cost_.formula();
  job.parameter = cost_.parameter();
  job.power = cost_.power();
  job.kept = from_memory || !kept_is_filled_ ? kept_ : nullptr;
  cut_into_parts(job, on_tensor_cores);
  const Count partial_bytes = rows_own ? sizeof(SoftSums<T>) : sizeof(MassSums<T>);
  job.partials = partials_.reserve(partial_bytes * job.parts * job.owner_count);

  if (from_memory) {
    reduce_kept(reducer, job);
  } else if (!on_tensor_cores) {
    reduce_formula(reducer, job);
  } else if constexpr (sizeof(T) == 4) {
    job.kept_factor = static_cast<T>(-1 / (row_scale_ * target_scale_));
    job.slope *= job.kept_factor;
    reduce_products(reducer, job);
  }
  kept_is_filled_ = kept_ != nullptr;
  return {job.partials, job.parts, job.owner_count};
}

template class TileLoop<float>;
template class TileLoop<double>;

}  // namespace stot::gpu
