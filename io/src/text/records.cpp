#include "text/records.h"

#include <algorithm>

#include "storage/refuse.h"
#include "text/words.h"

namespace stot::reading {
namespace {

constexpr size_t kNowhere = std::string_view::npos;

size_t closing_quote(std::string_view text, size_t opening) {
  size_t quote = text.find('"', opening + 1);
  while (quote != kNowhere && quote + 1 < text.size() && text[quote + 1] == '"')
    quote = text.find('"', quote + 2);
  return quote;
}

}  // namespace

RecordReader::RecordReader(const InputFile& file, bool quotes, Index block_bytes)
    : file_(file), quotes_(quotes), block_bytes_(block_bytes) {
  const std::string head = file.text_at(0, 1 << 16);
  if (head.starts_with("\xef\xbb\xbf")) offset_ = 3;
  const size_t carriage_return = head.find('\r');
  if (carriage_return != kNowhere && head.find('\n') == kNowhere &&
      file.text_at(static_cast<Index>(carriage_return), 3).find('\n') == kNowhere) {
    line_end_ = '\r';
  }
}

const std::vector<Record>& RecordReader::next() {
  records_.clear();
  for (Index wanted = block_bytes_; records_.empty() && offset_ < file_.size();) {
    block_.resize(std::min(wanted, file_.size() - offset_));
    file_.read(offset_, std::ssize(block_), block_.data());
    const size_t used = split_block(offset_ + std::ssize(block_) == file_.size());
    offset_ += static_cast<Index>(used);
    if (used > 0) continue;
    if (wanted > kLongestLine) {
      refuse("{}: line {} is longer than {} MiB, or opens a quote that is never closed", file_.path(), line_,
             kLongestLine >> 20);
    }
    wanted = std::min(4 * wanted, kLongestLine + 1);
  }
  return records_;
}

size_t RecordReader::record_end(std::string_view rest) const {
  size_t end = rest.find(line_end_);
  if (!quotes_ || rest.starts_with('#')) return end;
  for (size_t quote = rest.substr(0, end).find('"'); quote != kNowhere;
       quote = rest.substr(0, end).find('"', quote + 1)) {
    if (quote > 0 && std::string_view(",;|\t ").find(rest[quote - 1]) == kNowhere) continue;
    quote = closing_quote(rest, quote);
    if (quote == kNowhere) return rest.size();
    if (quote > end) end = rest.find(line_end_, quote);
  }
  return end;
}

size_t RecordReader::split_block(bool is_last) {
  std::string_view rest = block_;
  while (!rest.empty()) {
    const size_t end = record_end(rest);
    if (end >= rest.size() && !is_last) break;
    if (end == rest.size()) refuse("{}: line {} opens a quote that is never closed", file_.path(), line_);
    const std::string_view text = rest.substr(0, end);
    if (!trim(text).empty()) records_.push_back({text, line_});
    for (size_t at = 0; at != kNowhere; at = text.find(line_end_, at + 1)) ++line_;
    rest.remove_prefix(std::min(rest.size(), text.size() + 1));
  }
  return block_.size() - rest.size();
}

std::vector<SampleLine> sample_lines(const InputFile& file, bool quotes) {
  constexpr size_t kFewestLines = 8;
  constexpr size_t kMostLines = 1000;
  constexpr size_t kEnoughBytes = 256 << 10;
  RecordReader reader(file, quotes, 1 << 16);
  std::vector<SampleLine> lines;
  size_t bytes = 0;
  for (bool more = true; more;) {
    more = false;
    for (const Record& record : reader.next()) {
      lines.push_back({std::string(record.text), record.line});
      bytes += record.text.size();
      more = lines.size() < kMostLines && (bytes < kEnoughBytes || lines.size() < kFewestLines) &&
             bytes < kLongestLine;
      if (!more) break;
    }
  }
  return lines;
}

void split_cells(std::string_view record, char delimiter, bool quotes, std::vector<std::string_view>& cells) {
  cells.clear();
  const bool by_blanks = delimiter == kBlanks;
  if (by_blanks) record = trim(record);
  for (size_t at = 0; at <= record.size();) {
    while (at < record.size() && is_blank(record[at]) && (by_blanks || record[at] != delimiter)) ++at;
    const size_t closing =
        quotes && at < record.size() && record[at] == '"' ? closing_quote(record, at) : kNowhere;
    size_t end = closing == kNowhere ? at : closing;
    if (by_blanks) {
      while (end < record.size() && !is_blank(record[end])) ++end;
    } else {
      end = std::min(record.find(delimiter, end), record.size());
    }
    const std::string_view cell = trim(record.substr(at, end - at));
    const bool is_quoted = closing != kNowhere && at + cell.size() == closing + 1;
    cells.push_back(is_quoted ? trim(cell.substr(1, cell.size() - 2)) : cell);
    at = end + 1;
  }
}

std::string unescape(std::string_view cell) {
  std::string text;
  while (!cell.empty()) {
    const bool is_no_break_space = cell.starts_with("\xc2\xa0");
    text += is_no_break_space ? ' ' : cell[0];
    cell.remove_prefix(is_no_break_space || cell.starts_with("\"\"") ? 2 : 1);
  }
  return std::string(trim(text));
}

bool is_missing_cell(std::string_view cell) {
  constexpr std::string_view kSpellings[] = {"",     "NA", "N/A", "#N/A", "<NA>", "null",
                                             "None", "?",  "-",   ".",    "\\N"};
  return std::any_of(std::begin(kSpellings), std::end(kSpellings),
                     [&](std::string_view spelling) { return equal_ignoring_case(cell, spelling); });
}

}  // namespace stot::reading
