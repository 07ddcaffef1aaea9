#include "loader.h"

#include "backends.h"

namespace stot::gpu {
namespace {

/// Array::reserve() for upload_items(), which does not wait for an allocation.
template <class T>
T* reserve_at_once(Array<T>& array, Count size) {
  if (size > array.size()) {
    array.reserve(size);
    wait_for_card();
  }
  return array.data();
}

}  // namespace

template <class T>
Index Loader<T>::width() const {
  return cost_.kind() == Cost::Kind::built_in ? frame_.dimension() : round_up(target_.size(), kPadding);
}

template <class T>
void Loader<T>::place(const Batch& batch, cpu::Frame::Side side, T* to, Placed<T>& placed) const {
  placed.offsets.resize(batch.size);
  placed.lengths.resize(batch.size);
  const Index dimension = width();
  upload_items(to, batch.size, dimension * sizeof(T), [&](Count first, Count count, void* block) {
    Vector scratch(dimension);
    for (Index i = 0; i < count; ++i) {
      const auto placement =
          frame_.place(batch.point(first + i), side, static_cast<T*>(block) + i * dimension, scratch.data());
      placed.offsets[first + i] = placement.offset;
      placed.lengths[first + i] = placement.length;
    }
  });
}

template <class T>
Placed<T> Loader<T>::load_target(Array<T>& storage) const {
  Placed<T> placed{{.coordinates = reserve_at_once(storage, target_.size() * width()),
                    .count = static_cast<int>(target_.size()),
                    .dimension = static_cast<int>(width())}};
  place(target_.batch(), cpu::Frame::Side::target, storage.data(), placed);
  return placed;
}

template <class T>
void Loader<T>::send_given_costs(const Batch& rows, T* to) const {
  const Index m = target_.size();
  upload_items(to, rows.size, width() * sizeof(T), [&](Count first, Count count, void* block) {
    if constexpr (sizeof(T) == 8) {
      Eigen::Map<Matrix> costs(static_cast<double*>(block), count, width());
      costs.rightCols(width() - m).setZero();
      const auto points = rows.slice({first, count}).point_matrix();
      if (cost_.kind() == Cost::Kind::matrix) {
        costs.leftCols(m) = points;
      } else {
        call_custom_cost(cost_, points, target_.batch().point_matrix(), costs.leftCols(m));
      }
    }
  });
  clear_bytes(to + rows.size * width(), (round_up(rows.size, kPadding) - rows.size) * width() * sizeof(T));
}

template <class T>
const Piece<T>& Loader<T>::load(const Batch& rows) {
  Slot& slot = slots_[turn_++ % slots_.size()];
  Piece<T>& piece = slot.piece;
  double* per_row = reserve_at_once(slot.per_row, 3 * rows.size);
  piece.batch = rows;
  piece.card_weights = upload_alongside(rows.weights, rows.size, per_row);
  piece.card_numbers =
      rows.rows != nullptr ? upload_alongside(rows.rows, rows.size, per_row + rows.size) : nullptr;
  piece.points = {.count = static_cast<int>(rows.size), .dimension = static_cast<int>(width())};
  if (remembers(rows)) {
    recall(piece);
  } else {
    piece.points.coordinates = reserve_at_once(slot.coordinates, round_up(rows.size, kPadding) * width());
    if (cost_.kind() == Cost::Kind::built_in) {
      place(rows, cpu::Frame::Side::row, slot.coordinates.data(), piece);
      if (!is_remembered_.empty()) memorise(piece);
    } else {
      piece.offsets = piece.lengths = Vector::Zero(rows.size);
      send_given_costs(rows, slot.coordinates.data());
    }
  }
  piece.card_offsets = upload_alongside(piece.offsets.data(), rows.size, per_row + 2 * rows.size);
  return piece;
}

template <class T>
bool Loader<T>::remembers(const Batch& rows) const {
  if (is_remembered_.empty()) return false;
  for (Index i = 0; i < rows.size && unremembered_ > 0; ++i) {
    if (!is_remembered_[rows.row_number(i)]) return false;
  }
  return true;
}

template <class T>
void Loader<T>::recall(Piece<T>& piece) const {
  const Batch& rows = piece.batch;
  piece.points.numbers = piece.card_numbers;
  piece.points.coordinates = remembered_.data() + (rows.rows != nullptr ? 0 : rows.first_row * width());
  piece.offsets.resize(rows.size);
  piece.lengths.resize(rows.size);
  for (Index i = 0; i < rows.size; ++i) {
    piece.offsets[i] = remembered_offsets_[rows.row_number(i)];
    piece.lengths[i] = remembered_lengths_[rows.row_number(i)];
  }
}

template <class T>
void Loader<T>::memorise(const Piece<T>& piece) {
  const Batch& rows = piece.batch;
  Points<T> points = piece.points;
  points.numbers = piece.card_numbers;
  scatter_points(points, remembered_.data() + (rows.rows != nullptr ? 0 : rows.first_row * width()));
  for (Index i = 0; i < rows.size; ++i) {
    const Index row = rows.row_number(i);
    remembered_offsets_[row] = piece.offsets[i];
    remembered_lengths_[row] = piece.lengths[i];
    unremembered_ -= is_remembered_[row] ? 0 : 1;
    is_remembered_[row] = true;
  }
}

template <class T>
Index Loader<T>::bytes_to_remember(Index rows) const {
  const bool fits = rows * width() * Index{sizeof(T)} <= free_bytes() / 3;
  return cost_.kind() == Cost::Kind::built_in && fits ? rows * (2 * Index{sizeof(double)} + 1) : 0;
}

template <class T>
void Loader<T>::remember(Index rows) {
  if (bytes_to_remember(rows) == 0) return;
  remembered_.reserve(rows * width());
  remembered_offsets_.resize(rows);
  remembered_lengths_.resize(rows);
  is_remembered_.assign(rows, false);
  unremembered_ = rows;
}

template class Loader<float>;
template class Loader<double>;

}  // namespace stot::gpu
