#pragma once

#include <array>
#include <vector>

#include "card.h"
#include "cpu/frame.h"

namespace stot::gpu {

/// Some points on the card, in the frame's coordinates.
template <class T>
struct Placed {
  Points<T> points;
  Vector offsets;
  Vector lengths;

  double longest() const { return lengths.maxCoeff(); }
};

/// Some rows of a batch on the card. If costs are given and not computed, they are the coordinates.
template <class T>
struct Piece : Placed<T> {
  Batch batch;
  const double* card_weights = nullptr;
  const double* card_offsets = nullptr;
  const Count* card_numbers = nullptr;  ///< Null if the batch has none.
};

/// Brings points to the card.
template <class T>
class Loader {
 public:
  Loader(const Measure& target, const Cost& cost, const cpu::Frame& frame)
      : target_(target), cost_(cost), frame_(frame) {}

  /// The numbers per row on the card.
  Index width() const;

  /// The target's coordinates live in `storage`.
  Placed<T> load_target(Array<T>& storage) const;
  /// Overlaps with the kernels that work on the piece before. The one before that is overwritten.
  const Piece<T>& load(const Batch& rows);
  /// Frees what the pieces hold.
  void release() { slots_ = {}; }

  /// The bytes of host memory that remember() takes; 0 if the card has no room for the rows.
  Index bytes_to_remember(Index rows) const;
  /// From now on, a row that was loaded once stays on the card.
  void remember(Index rows);
  bool remembers_all() const { return !is_remembered_.empty() && unremembered_ == 0; }

 private:
  struct Slot {
    Piece<T> piece;
    Array<T> coordinates;
    Array<double> per_row;
  };

  void place(const Batch& batch, cpu::Frame::Side side, T* to, Placed<T>& placed) const;
  void send_given_costs(const Batch& rows, T* to) const;
  bool remembers(const Batch& rows) const;
  void recall(Piece<T>& piece) const;
  void memorise(const Piece<T>& piece);

  const Measure& target_;
  const Cost& cost_;
  const cpu::Frame& frame_;
  std::array<Slot, 2> slots_;
  size_t turn_ = 0;

  Array<T> remembered_;
  Vector remembered_offsets_;
  Vector remembered_lengths_;
  std::vector<bool> is_remembered_;
  Index unremembered_ = 0;
};

}  // namespace stot::gpu
