#include "tables/sparse.h"

#include <algorithm>

#include "storage/refuse.h"

namespace stot::reading {
namespace {

constexpr Index kEntriesPerPiece = 1 << 15;

/// Calls `use(line, index, value)` for the entries of some lines, whose structure it checks.
template <typename Use>
void for_each_entry(const SparseMatrix& matrix, Index first, Index count, const Use& use) {
  const std::vector<double> starts = matrix.starts->read_vector(first, count + 1);
  const Index entries = matrix.indices != nullptr ? matrix.indices->rows() : 0;
  for (Index line = 0; line < count; ++line) {
    if (!(0 <= starts[line] && starts[line] <= starts[line + 1] && starts[line + 1] <= entries)) {
      refuse("{}: the sparse matrix is corrupt: its index pointer {} is out of order", matrix.name,
             first + line + 1);
    }
  }
  const auto end = static_cast<Index>(starts.back());
  Index line = 0;
  for (auto piece = static_cast<Index>(starts.front()); piece < end; piece += kEntriesPerPiece) {
    const Index size = std::min(kEntriesPerPiece, end - piece);
    const std::vector<double> indices = matrix.indices->read_vector(piece, size);
    const std::vector<double> values = matrix.values->read_vector(piece, size);
    for (Index i = 0; i < size; ++i) {
      while (piece + i >= static_cast<Index>(starts[line + 1])) ++line;
      if (!(indices[i] >= 0 && indices[i] < matrix.line_length)) {
        refuse("{}: the sparse matrix is corrupt: entry {} has the index {}, beyond the length {}",
               matrix.name, piece + i, indices[i], matrix.line_length);
      }
      use(first + line, static_cast<Index>(indices[i]), values[i]);
    }
  }
}

class SparseLines final : public Table {
 public:
  SparseLines(TableInfo info, SparseMatrix matrix) : Table(std::move(info)), matrix_(std::move(matrix)) {}

  void read(Index first, Index count, double* out) const override {
    std::fill_n(out, count * width(), 0.0);
    for_each_entry(matrix_, first, count, [&](Index line, Index index, double value) {
      out[(line - first) * width() + index] += value;
    });
  }

 private:
  SparseMatrix matrix_;
};

/// The entries in buckets of adjacent rows. A bucket is a chain of blocks in the scratch file, and needs no
/// order within, so one pass makes them all.
class RegroupedSparse final : public Table {
 public:
  RegroupedSparse(TableInfo info, const SparseMatrix& matrix, const SessionPtr& session)
      : Table(std::move(info)),
        scratch_(session->scratch),
        bucket_rows_(std::max(rows() / kMostBuckets + 1, 4 * rows_per_piece())),
        last_blocks_(rows() / bucket_rows_ + 1) {
    info_.converted = true;
    if (session->purpose == Session::Purpose::reading) distribute(matrix, session->runtime);
  }

  void read(Index first, Index count, double* out) const override {
    std::fill_n(out, count * width(), 0.0);
    std::vector<Entry> entries;
    for (Index bucket = first / bucket_rows_; bucket * bucket_rows_ < first + count; ++bucket) {
      for (Link block = last_blocks_[bucket]; block.entries > 0;) {
        entries.resize(block.entries + 1);
        scratch_->read(block.offset, entries.size() * sizeof(Entry), entries.data());
        block = std::bit_cast<Link>(entries.back());
        entries.pop_back();
        for (const Entry& entry : entries) {
          const Index position = entry.position - first * width();
          if (position >= 0 && position < count * width()) out[position] += entry.value;
        }
      }
    }
  }

 private:
  static constexpr Index kMostBuckets = 4096;
  static constexpr size_t kPendingEntries = 1 << 20;

  struct Entry {
    Index position;  ///< In the dense table.
    double value;
  };

  /// Follows a block's entries, and leads to the block before.
  struct Link {
    Index offset = 0;
    Index entries = 0;
  };

  void distribute(const SparseMatrix& matrix, const Runtime& runtime) {
    std::vector<std::vector<Entry>> pending(last_blocks_.size());
    const size_t block_size = std::min<size_t>(kPendingEntries / pending.size(), 1024);
    const auto flush = [&](size_t bucket) {
      std::vector<Entry>& entries = pending[bucket];
      entries.push_back(std::bit_cast<Entry>(last_blocks_[bucket]));
      last_blocks_[bucket] = {scratch_->append(entries.size() * sizeof(Entry), entries.data()),
                              std::ssize(entries) - 1};
      entries.clear();
    };
    for (std::vector<Entry>& entries : pending) entries.reserve(block_size + 1);
    const Index step = std::clamp<Index>((Index{1} << 24) / (matrix.line_length + 1), 1, kEntriesPerPiece);
    for (Index first = 0; first < matrix.lines; first += step) {
      runtime.check_cancelled();
      for_each_entry(matrix, first, std::min(step, matrix.lines - first),
                     [&](Index column, Index row, double value) {
                       const size_t bucket = row / bucket_rows_;
                       pending[bucket].push_back({row * width() + column, value});
                       if (pending[bucket].size() == block_size) flush(bucket);
                     });
    }
    for (size_t bucket = 0; bucket < pending.size(); ++bucket) {
      if (!pending[bucket].empty()) flush(bucket);
    }
  }

  std::shared_ptr<Scratch> scratch_;
  Index bucket_rows_;
  std::vector<Link> last_blocks_;
};

}  // namespace

TablePtr sparse_table(SparseMatrix matrix, bool rows_are_lines, const SessionPtr& session) {
  const auto length = [](const TablePtr& vector) { return vector != nullptr ? vector->rows() : 0; };
  if (matrix.lines < 0 || matrix.line_length < 0 ||
      product({matrix.lines, matrix.line_length}) > kLargestCount ||
      length(matrix.starts) != matrix.lines + 1 || length(matrix.indices) != length(matrix.values)) {
    refuse("{}: the sparse matrix is corrupt: the lengths of its arrays disagree with its shape",
           matrix.name);
  }
  TableInfo info{.name = matrix.name, .rows = matrix.lines, .width = matrix.line_length};
  if (!rows_are_lines) std::swap(info.rows, info.width);
  info.shape = {info.rows, info.width};
  if (rows_are_lines) return std::make_shared<SparseLines>(std::move(info), std::move(matrix));
  return std::make_shared<RegroupedSparse>(std::move(info), matrix, session);
}

}  // namespace stot::reading
