#pragma once

#include "tables/table.h"

namespace stot::reading {

/// The tables `open(0)`, ..., `open(count - 1)` one after another. Only some stay open; the others are opened
/// again when they are read.
TablePtr concatenate(size_t count, std::function<TablePtr(size_t)> open, const std::string& name);

/// The same for columns, whose texts are merged into one list.
Column concatenate_columns(size_t count, const std::function<Column(size_t)>& open, const std::string& name,
                           const SessionPtr& session);

/// Numbers texts in the order of their first appearance.
class Dictionary {
 public:
  double code(std::string_view text) {
    const auto found = codes_.find(text);
    if (found != codes_.end()) return found->second;
    names_.emplace_back(text);
    return codes_[names_.back()] = static_cast<double>(names_.size() - 1);
  }

  std::vector<std::string> take_names() { return std::move(names_); }

 private:
  std::map<std::string, double, std::less<>> codes_;
  std::vector<std::string> names_;
};

/// One value per row, from doubles in the session's scratch file.
TablePtr scratch_vector(const SessionPtr& session, Index offset, Index rows, const std::string& name);

}  // namespace stot::reading
