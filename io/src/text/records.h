#pragma once

#include <string_view>

#include "storage/files.h"

namespace stot::reading {

constexpr Index kLongestLine = 64 << 20;

/// A line of text, or several if a quoted cell holds line ends.
struct Record {
  std::string_view text;
  Index line = 0;  ///< Counting from 1.
};

/// Goes through a text file block by block. Lines end in LF, CRLF or CR; a byte-order mark is dropped.
class RecordReader {
 public:
  RecordReader(const InputFile& file, bool quotes, Index block_bytes = 1 << 20);

  /// The next records that are not blank, valid until the next call. Empty at the end of the file.
  const std::vector<Record>& next();

 private:
  /// Returns the number of bytes in whole records.
  size_t split_block(bool is_last);
  size_t record_end(std::string_view rest) const;

  const InputFile& file_;
  bool quotes_;
  Index block_bytes_;
  char line_end_ = '\n';
  Index offset_ = 0;
  Index line_ = 1;
  std::string block_;
  std::vector<Record> records_;
};

/// A record that owns its text.
struct SampleLine {
  std::string text;
  Index line = 0;
};

/// The first records, from which a file's layout is told.
std::vector<SampleLine> sample_lines(const InputFile& file, bool quotes);

/// Stands for runs of spaces and tabs.
constexpr char kBlanks = ' ';

/// The cells of a record, without the blanks and quotes around them.
void split_cells(std::string_view record, char delimiter, bool quotes, std::vector<std::string_view>& cells);

/// A cell's text, in which a doubled quote stands for one, and a no-break space for a plain one.
std::string unescape(std::string_view cell);

/// True for an empty cell and for the usual spellings of "not available".
bool is_missing_cell(std::string_view cell);

}  // namespace stot::reading
