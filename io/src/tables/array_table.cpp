#include "tables/array_table.h"

#include <algorithm>
#include <span>

#include "storage/refuse.h"

namespace stot::reading {
namespace {

struct CopyAxis {
  Index count;
  Index in_stride;
  Index out_stride;
};

/// Orders and merges the loops of a copy so that the innermost is long and, if it can be, contiguous.
void simplify_loops(std::vector<CopyAxis>& axes) {
  std::erase_if(axes, [](const CopyAxis& axis) { return axis.count == 1; });
  if (axes.empty()) axes.push_back({1, 0, 0});
  std::sort(axes.begin(), axes.end(),
            [](const CopyAxis& a, const CopyAxis& b) { return a.out_stride > b.out_stride; });
  for (size_t i = axes.size() - 1; i > 0; --i) {
    const CopyAxis inner = axes[i];
    CopyAxis& outer = axes[i - 1];
    if (outer.in_stride == inner.count * inner.in_stride &&
        outer.out_stride == inner.count * inner.out_stride) {
      outer = {outer.count * inner.count, inner.in_stride, inner.out_stride};
      axes.erase(axes.begin() + i);
    }
  }
  if (axes.back().count < 8) {
    std::swap(axes.back(),
              *std::max_element(axes.begin(), axes.end(),
                                [](const CopyAxis& a, const CopyAxis& b) { return a.count < b.count; }));
  }
}

void copy_loops(const NumberType& type, std::span<const CopyAxis> axes, const std::byte* in, double* out) {
  const CopyAxis& axis = axes.front();
  if (axes.size() == 1) return type.convert(in, axis.in_stride, out, axis.out_stride, axis.count);
  for (Index i = 0; i < axis.count; ++i) {
    copy_loops(type, axes.subspan(1), in + i * axis.in_stride, out + i * axis.out_stride);
  }
}

/// An odd number of cache lines, so that columns fall into different sets of the cache.
Index padded(Index rows) { return (rows + 15) / 16 * 16 + 8; }

/// Turns padded columns into rows, a cache line at a time.
void transpose_columns(const double* __restrict columns, Index rows, Index width, double* __restrict out) {
  constexpr Index kLine = 8;
  constexpr Index kRowsAtOnce = 64;
  const Index stride = padded(rows);
  for (Index first = 0; first < rows; first += kRowsAtOnce) {
    const Index end = std::min(rows, first + kRowsAtOnce);
    Index column = 0;
    for (; column + kLine <= width; column += kLine) {
      for (Index row = first; row < end; ++row) {
#pragma GCC unroll 8
        for (Index k = 0; k < kLine; ++k)
          out[row * width + column + k] = columns[(column + k) * stride + row];
      }
    }
    for (; column < width; ++column) {
      for (Index row = first; row < end; ++row) out[row * width + column] = columns[column * stride + row];
    }
  }
}

/// Joins neighbours of one type, so that a record of equal numbers is copied as fast as an array.
std::vector<Field> merge_fields(std::vector<Field> fields) {
  std::vector<Field> merged;
  for (Field& field : fields) {
    Field* last = merged.empty() ? nullptr : &merged.back();
    if (last != nullptr && last->type.name == field.type.name &&
        last->offset + last->count * last->type.size == field.offset) {
      last->count += field.count;
    } else {
      merged.push_back(std::move(field));
    }
  }
  return merged;
}

class ArrayTable final : public Table {
 public:
  ArrayTable(TableInfo info, StorePtr store, Shape shape, std::vector<Field> fields, Orientation orientation)
      : Table(std::move(info)),
        store_(std::move(store)),
        shape_(std::move(shape)),
        fields_(merge_fields(std::move(fields))),
        orientation_(orientation) {
    if (rows() == 0 || width() == 0) return;
    Shape taken = shape_;
    if (orientation_.reversed) std::reverse(taken.begin(), taken.end());
    out_strides_ = packed_strides(taken, rows() * width() / product(shape_));
    if (orientation_.reversed) std::reverse(out_strides_.begin(), out_strides_.end());
  }

  void read(Index first, Index count, double* out) const override {
    if (width() == 0) return;
    // A tile stays within the processor's cache, yet takes long runs of columns that are stored apart.
    const Index tile_rows = std::max(2 * rows_per_piece(), std::min<Index>(1024, 32 * rows_per_piece()));
    for (Index done = 0; done < count;) {
      done += read_box(leading_box(first + done, std::min(tile_rows, count - done)), out + done * width());
    }
  }

 private:
  /// Returns the number of rows.
  Index read_box(const Box& box, double* out) const {
    const Index count = product(box.count) * (rows() * width() / product(shape_)) / width();
    // Writing one column after another would touch every cache line of the output many times.
    thread_local std::vector<double> kept;
    std::vector<double> columns = std::move(kept);
    Shape strides;
    bool by_columns = false;
    std::vector<CopyAxis> axes;
    store_->visit(box, [&](const Block& block) {
      if (strides.empty()) {
        strides = out_strides_;
        by_columns = lies_by_columns(block);
        if (by_columns) {
          strides[row_axis()] = 1;
          strides[1 - row_axis()] = padded(count);
          columns.resize(std::max<size_t>(columns.size(), padded(count) * width()));
        }
      }
      copy_block(block, box, strides, by_columns ? columns.data() : out, axes);
    });
    if (by_columns) transpose_columns(columns.data(), count, width(), out);
    kept = std::move(columns);
    return count;
  }

  size_t row_axis() const { return orientation_.reversed ? 1 : 0; }

  bool lies_by_columns(const Block& block) const {
    if (shape_.size() != 2 || orientation_.sample_axes != 1 || width() != shape_[1 - row_axis()])
      return false;
    return width() >= 4 && block.box.count[row_axis()] >= 32 && block.box.count[1 - row_axis()] <= 2;
  }

  /// The longest run of at most `count` rows from `first` on that is a box.
  Box leading_box(Index first, Index count) const {
    Box box = whole(shape_);
    for (int taken = 0; taken < orientation_.sample_axes; ++taken) {
      const size_t axis = orientation_.reversed ? shape_.size() - 1 - taken : taken;
      const Index rows_per_index = out_strides_[axis] / width();
      box.start[axis] = first / rows_per_index % shape_[axis];
      box.count[axis] = 1;
      if (first % rows_per_index == 0 && count >= rows_per_index) {
        box.count[axis] = std::min(count / rows_per_index, shape_[axis] - box.start[axis]);
        break;
      }
    }
    return box;
  }

  void copy_block(const Block& block, const Box& box, const Shape& strides, double* out,
                  std::vector<CopyAxis>& axes) const {
    for (size_t axis = 0; axis < shape_.size(); ++axis) {
      out += (block.box.start[axis] - box.start[axis]) * strides[axis];
    }
    for (const Field& field : fields_) {
      axes.assign(1, {field.count, field.type.size, 1});
      for (size_t axis = 0; axis < shape_.size(); ++axis) {
        axes.push_back({block.box.count[axis], block.strides[axis], strides[axis]});
      }
      simplify_loops(axes);
      copy_loops(field.type, axes, block.data + field.offset, out);
      out += field.count;
    }
  }

  StorePtr store_;
  Shape shape_;
  std::vector<Field> fields_;
  Orientation orientation_;
  Shape out_strides_;
};

}  // namespace

TablePtr array_table(StorePtr store, const Shape& shape, std::vector<Field> fields, Orientation orientation,
                     const std::string& name) {
  if (shape.empty()) refuse("{}: is a single value, not an array of samples", name);
  if (orientation.sample_axes < 1 || orientation.sample_axes > std::ssize(shape)) {
    refuse("{}: --sample-axes {} does not suit an array of shape {}", name, orientation.sample_axes,
           describe_shape(shape));
  }
  std::erase_if(fields, [](const Field& field) { return field.count == 0; });
  TableInfo info{.name = name, .shape = shape, .fits_float32 = true};
  Index numbers = 0;
  for (const Field& field : fields) {
    numbers += field.count;
    info.fits_float32 = info.fits_float32 && field.type.fits_float32;
  }
  if (orientation.reversed) std::reverse(info.shape.begin(), info.shape.end());
  if (numbers != 1) info.shape.push_back(numbers);
  const auto first_coordinate_axis = info.shape.begin() + orientation.sample_axes;
  info.rows = product(Shape(info.shape.begin(), first_coordinate_axis));
  info.width = product(Shape(first_coordinate_axis, info.shape.end()));
  if (std::max({info.rows, info.width, product(info.shape)}) > kLargestCount) {
    refuse("{}: the shape {} is too large to be real", name, describe_shape(shape));
  }
  return std::make_shared<ArrayTable>(std::move(info), std::move(store), shape, std::move(fields),
                                      orientation);
}

void require_plain_orientation(Orientation orientation, const std::string& name, std::string_view what) {
  if (orientation.reversed) refuse("{}: --transpose does not apply to {}", name, what);
  if (orientation.sample_axes != 1) refuse("{}: --sample-axes does not apply to {}", name, what);
}

}  // namespace stot::reading
