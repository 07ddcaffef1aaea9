#pragma once

#include "tables/shards.h"
#include "text/text_table.h"

namespace stot::reading {

/// Where parsed rows went. In the scratch file, each is its values and then its line number.
struct ParsedRows {
  Index offset = 0;
  Index rows = 0;
  bool last_is_named_total = false;
};

/// Parses `columns` of all rows as numbers or, with a `dictionary`, as codes for their texts. With no columns
/// it only checks and counts the rows.
ParsedRows parse_rows(const InputFile& file, const TextLayout& layout, const std::vector<Index>& columns,
                      Dictionary* dictionary, Session& session);

/// 'column "x"' or "column 3 (counting from 0)".
std::string describe_text_column(const TextLayout& layout, Index column);

}  // namespace stot::reading
