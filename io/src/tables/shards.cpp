#include "tables/shards.h"

#include <algorithm>

#include "storage/open_few.h"
#include "storage/refuse.h"
#include "tables/array_table.h"

namespace stot::reading {
namespace {

class ShardedTable final : public Table {
 public:
  ShardedTable(size_t count, std::function<TablePtr(size_t)> open, const std::string& name)
      : Table({.name = name, .fits_float32 = true}), open_(std::move(open)), converted_(count) {
    std::string first_name;
    for (size_t number = 0; number < count; ++number) {
      const TablePtr table = open_(number);
      const TableInfo& added = table->info();
      if (number == 0) {
        first_name = added.name;
        info_.width = added.width;
      }
      if (added.width != width()) {
        refuse("{} has {} columns, but {} has {}", added.name, added.width, first_name, width());
      }
      starts_.push_back(info_.rows);
      info_.rows += added.rows;
      info_.fits_float32 = info_.fits_float32 && added.fits_float32;
      if (info_.missing.empty()) info_.missing = added.missing;
      if (added.converted) {
        converted_[number] = table;
      } else {
        recent_.get(number, [&] { return TablePtr(table); });
      }
    }
    starts_.push_back(rows());
    info_.shape = {rows(), width()};
    info_.resident_bytes = std::min(count, OpenFew<Table>::kMostOpen) * OpenFew<Table>::kBytesEach;
  }

  void read(Index first, Index count, double* out) const override {
    for (size_t number = shard_of(first); count > 0; ++number) {
      const Index taken = std::min(count, starts_[number + 1] - first);
      if (taken > 0) shard(number)->read(first - starts_[number], taken, out);
      first += taken;
      count -= taken;
      out += taken * width();
    }
  }

  std::string describe_row(Index row) const override {
    const size_t number = shard_of(row);
    const TablePtr table = shard(number);
    return table->describe_row(row - starts_[number]) + " of " + table->info().name;
  }

 private:
  size_t shard_of(Index row) const {
    return std::upper_bound(starts_.begin(), starts_.end(), row) - starts_.begin() - 1;
  }

  TablePtr shard(size_t number) const {
    if (converted_[number] != nullptr) return converted_[number];
    return recent_.get(number, [&] {
      TablePtr table = open_(number);
      if (table->rows() != starts_[number + 1] - starts_[number] || table->width() != width()) {
        refuse("{}: changed while it was being read", table->info().name);
      }
      return table;
    });
  }

  std::function<TablePtr(size_t)> open_;
  std::vector<TablePtr> converted_;
  std::vector<Index> starts_;
  mutable OpenFew<Table> recent_;
};

class ScratchVector final : public Table {
 public:
  ScratchVector(std::shared_ptr<const Bytes> bytes, Index offset, TableInfo info)
      : Table(std::move(info)), bytes_(std::move(bytes)), offset_(offset) {}

  void read(Index first, Index count, double* out) const override {
    bytes_->read(offset_ + first * sizeof(double), count * sizeof(double), out);
  }

 private:
  std::shared_ptr<const Bytes> bytes_;
  Index offset_;
};

/// A copy of a column in the scratch file, with its texts numbered by `dictionary`.
TablePtr copy_recoded(const Column& column, Dictionary& dictionary, const SessionPtr& session) {
  std::vector<double> codes;
  codes.reserve(column.names.size());
  for (const std::string& name : column.names) codes.push_back(dictionary.code(name));
  const Table& table = *column.values;
  const Index offset = session->scratch->reserve(table.rows() * sizeof(double));
  for (Index first = 0; first < table.rows(); first += table.rows_per_piece()) {
    session->runtime.check_cancelled();
    std::vector<double> values =
        table.read_vector(first, std::min(table.rows_per_piece(), table.rows() - first));
    if (column.coded) {
      for (double& value : values) {
        value = value >= 0 && value < std::ssize(codes) ? codes[static_cast<size_t>(value)] : kMissing;
      }
    }
    session->scratch->write(offset + first * sizeof(double), values.size() * sizeof(double), values.data());
  }
  TableInfo info = table.info();
  info.converted = true;
  return std::make_shared<ScratchVector>(session->scratch, offset, std::move(info));
}

}  // namespace

TablePtr concatenate(size_t count, std::function<TablePtr(size_t)> open, const std::string& name) {
  return count == 1 ? open(0) : std::make_shared<ShardedTable>(count, std::move(open), name);
}

Column concatenate_columns(size_t count, const std::function<Column(size_t)>& open, const std::string& name,
                           const SessionPtr& session) {
  if (count == 1) return open(0);
  Dictionary dictionary;
  Column all;
  std::vector<TablePtr> copies;
  for (size_t number = 0; number < count; ++number) {
    const Column column = open(number);
    if (number > 0 && column.coded != all.coded) {
      refuse("{}: holds {}, unlike the shards before it", column.values->info().name,
             column.coded ? "text" : "numbers");
    }
    all.coded = column.coded;
    copies.push_back(copy_recoded(column, dictionary, session));
  }
  all.values = concatenate(
      count, [copies](size_t number) { return copies[number]; }, name);
  all.names = dictionary.take_names();
  return all;
}

TablePtr scratch_vector(const SessionPtr& session, Index offset, Index rows, const std::string& name) {
  return std::make_shared<ScratchVector>(
      session->scratch, offset,
      TableInfo{.name = name, .rows = rows, .width = 1, .shape = {rows}, .converted = true});
}

}  // namespace stot::reading
