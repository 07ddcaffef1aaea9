#pragma once

#include "text/records.h"

namespace stot::reading {

/// A sampled line, split.
struct SampleRow {
  std::string_view text;
  Index line = 0;
  std::vector<std::string_view> cells;
};

/// A number with a decimal point or a decimal comma.
bool looks_numeric(std::string_view cell);

/// Digits without letters, such as "12%" or "1 234": a value in some spelling, and no name.
bool resembles_number(std::string_view cell);

/// Such as "setosa" or "cell_12", which cannot be a number in any spelling.
bool is_word(std::string_view cell);

/// True if tabs set numbers apart from texts that hold blanks, such as "Sample 1". Blanks then split nothing.
bool has_texts_between_tabs(const std::vector<SampleLine>& lines);

/// The delimiter under which most of the sample is numbers.
char choose_delimiter(const std::vector<SampleLine>& lines);

/// The lines with some content. They point into `lines`.
std::vector<SampleRow> split_sample(const std::vector<SampleLine>& lines, char delimiter);

/// '.' or ','. Refuses rows in which a decimal mark cannot be told from a delimiter or a thousands separator.
char choose_decimal_point(const std::vector<SampleRow>& rows, char delimiter, bool has_header,
                          const std::string& path);

}  // namespace stot::reading
