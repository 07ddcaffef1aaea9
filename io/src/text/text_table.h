#pragma once

#include "formats/format.h"
#include "text/records.h"

namespace stot::reading {

struct TextColumn {
  bool is_index = false;     ///< It names the rows, and is no coordinate.
  bool is_blank = false;     ///< It has neither a name nor values.
  bool holds_words = false;  ///< No cell of the sample could be a number in any spelling.
  /// The first cell of the sample that is no number, and its line; 0 if there is none.
  std::string text;
  Index text_line = 0;
};

/// How a text file holds its table.
struct TextLayout {
  std::string format;
  std::string description;
  char delimiter = ',';
  char decimal_point = '.';
  /// Columns of words that were dropped unasked, so a number in one is an error.
  std::vector<Index> left_out;
  /// A row is a word, which may hold blanks, and numbers. There are no quotes and no comments.
  bool word_vectors = false;
  Index first_line = 1;  ///< Of the data.
  std::vector<TextColumn> columns;
  std::vector<std::string> names;  ///< Empty without a header.
  /// Nothing tells the first row of a table of texts from a header: it is one if a column is asked for by
  /// name.
  Index doubtful_header_line = 0;
  std::optional<Index> declared_rows;
};

/// Rows are parsed once, in parallel, into the session's scratch file, and streamed from there.
std::unique_ptr<Container> text_container(InputFilePtr file, TextLayout layout, SessionPtr session);

/// True for a line that starts with '#', unless that looks like the start of a value, as in "#ff8800,1,2".
bool is_comment(std::string_view record, size_t cells, size_t table_width);

}  // namespace stot::reading
