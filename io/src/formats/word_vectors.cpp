#include <algorithm>

#include "text/dialect.h"
#include "text/text_table.h"
#include "text/words.h"

// GloVe's text form: a word and its numbers on each line. word2vec and fastText put "ROWS DIMENSION" above
// that.

namespace stot::reading {
namespace {

using Cells = std::vector<std::string_view>;

Index trailing_numbers(const Cells& cells) {
  const auto word = std::find_if(cells.rbegin(), cells.rend() - 1,
                                 [](std::string_view cell) { return !parse_number(cell); });
  return word - cells.rbegin();
}

std::unique_ptr<Container> open_word_vectors(const InputFilePtr& file, const SessionPtr& session) {
  if (file->text_at(0, 4096).find('\0') != std::string::npos) return nullptr;
  const std::vector<SampleLine> lines = sample_lines(*file, false);
  std::vector<Cells> rows(lines.size());
  for (size_t i = 0; i < lines.size(); ++i) split_cells(lines[i].text, kBlanks, false, rows[i]);
  if (rows.empty() || has_texts_between_tabs(lines)) return nullptr;

  const bool has_counts = rows.size() > 1 && rows[0].size() == 2 && parse_integer(rows[0][0]) &&
                          parse_integer(rows[0][1]) == std::ssize(rows[1]) - 1 && rows[1].size() > 2;
  const size_t first = has_counts ? 1 : 0;
  const Index dimension = trailing_numbers(rows[first]);
  if (dimension < 2 || rows[first].size() != dimension + 1) return nullptr;
  const auto words = std::count_if(rows.begin() + first, rows.end(), [&](const Cells& cells) {
    return is_word(cells[0]) && trailing_numbers(cells) > 0;
  });
  if (!has_counts && 2 * words <= std::ssize(rows)) return nullptr;

  TextLayout layout{.format = "word vectors",
                    .description = has_counts ? "word2vec's text form" : "GloVe's text form",
                    .delimiter = kBlanks,
                    .word_vectors = true,
                    .first_line = lines[first].line,
                    .columns = std::vector<TextColumn>(dimension + 1),
                    .names = std::vector<std::string>(dimension + 1),
                    .declared_rows = has_counts ? parse_integer(rows[0][0]) : std::nullopt};
  layout.columns[0] = {.is_index = true, .text = std::string(rows[first][0]), .text_line = layout.first_line};
  layout.names[0] = "word";
  return text_container(file, std::move(layout), session);
}

}  // namespace

Format word_vectors_format() { return {Format::Evidence::content, open_word_vectors}; }

}  // namespace stot::reading
