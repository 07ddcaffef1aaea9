#pragma once

#include <functional>
#include <memory>

#include "stot/core/problem.h"
#include "stot/core/result.h"
#include "stot/core/runtime.h"

namespace stot {

/// Forward, rows like the source's move onto the target. In reverse the two change places, and
/// "destination" below means a row of the source.
enum class Direction { forward, reverse };

/// What to compute for each row. Any combination takes one reading of the rows.
struct ApplyRequest {
  bool assign = false;
  bool map = false;
  Index top_k = 0;  ///< More than there are destinations means all of them.
  bool sample = false;
  /// One row per destination. If given, `map` averages these in place of the destinations' coordinates.
  const Matrix* values = nullptr;
};

/// The answers for consecutive rows. What was not requested is empty.
struct Applied {
  Index first_row = 0;
  Index rows = 0;
  IndexVector assigned;  ///< The destination that gets most of the row.
  Matrix mapped;         ///< The barycentre of where the row goes.
  IndexMatrix top;       ///< The destinations that get most, best first; -1 where fewer get any.
  Matrix top_mass;       ///< Their entries in the plan, with the rows' weights scaled to sum to one.
  IndexVector sampled;   ///< A destination drawn from the row's shares, keyed by the seed and the row.
};

/// Independent draws from the plan.
struct Pairs {
  IndexVector row;
  IndexVector destination;
};

class Mover;

/// A solved problem that moves rows, seen or new, in memory that does not grow with their number.
///
/// A row equal to one that an exact result was solved on follows the exact plan. Any other row follows the
/// potential. One thread at a time may call.
class Transport {
 public:
  /// `problem.source` may be null, unless the direction is reverse or the result has an exact plan.
  Transport(const Problem& problem, const Result& result, Direction direction = Direction::forward,
            const Runtime& runtime = {});
  Transport(Transport&&) noexcept;
  Transport& operator=(Transport&&) noexcept;
  ~Transport();

  Index destination_count() const;
  Index dimension() const;

  /// Hands the answers to `consume` in order, a batch at a time. `rows` must be finite.
  void stream(const Source& rows, const ApplyRequest& request,
              const std::function<void(const Applied&)>& consume);
  /// The answers for all rows at once.
  Applied apply(const Source& rows, const ApplyRequest& request);

  IndexVector assign(const Source& rows) { return apply(rows, {.assign = true}).assigned; }
  Matrix map(const Source& rows) { return apply(rows, {.map = true}).mapped; }
  IndexVector sample(const Source& rows) { return apply(rows, {.sample = true}).sampled; }
  /// The `top_k` largest entries in each row of the plan.
  SparsePlan plan(const Source& rows, Index top_k);
  /// Draws rows by their mass in the plan, and a destination for each.
  Pairs pairs(const Source& rows, Index count);

 private:
  std::unique_ptr<Mover> mover_;
};

}  // namespace stot
