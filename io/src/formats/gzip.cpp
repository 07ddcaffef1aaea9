#include <zlib.h>

#include "formats/format.h"
#include "storage/refuse.h"

// A gzipped file is unpacked once into the scratch file, and then read as whatever it holds.

namespace stot::reading {
namespace {

/// Enough to tell a file's format and columns.
constexpr Index kHeadBytes = 1 << 20;

InputFilePtr gunzip(const std::string& path, Session& session) {
  const std::unique_ptr<gzFile_s, decltype(&gzclose)> stream(gzopen(path.c_str(), "rbe"), gzclose);
  if (stream == nullptr) refuse("{}: cannot be opened", path);
  std::vector<char> piece(1 << 18);
  const Index offset = session.scratch->reserve(0);
  Index size = 0;
  gzbuffer(stream.get(), piece.size());
  for (int count = 0; (count = gzread(stream.get(), piece.data(), piece.size())) > 0; size += count) {
    session.runtime.check_cancelled();
    if (session.purpose == Session::Purpose::shapes && size >= kHeadBytes) break;
    session.scratch->append(count, piece.data());
  }
  int error = Z_OK;
  gzerror(stream.get(), &error);
  if (error != Z_OK)
    refuse("{}: its gzip stream is {}", path, error == Z_BUF_ERROR ? "truncated" : "corrupt");
  return std::make_shared<const InputFile>(path, session.scratch, offset, size);
}

std::unique_ptr<Container> open_gzip(const InputFilePtr& file, const SessionPtr& session) {
  if (file->text_at(0, 2) != "\x1f\x8b") return nullptr;
  const std::string& path = file->path_on_disk();
  return open_container(session->unpacked(path, [&] { return gunzip(path, *session); }), session);
}

}  // namespace

Format gzip_format() { return {Format::Evidence::signature, open_gzip}; }

}  // namespace stot::reading
