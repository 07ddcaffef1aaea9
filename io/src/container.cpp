#include "formats/format.h"
#include "storage/refuse.h"

namespace stot::reading {

#define STOT_FORMAT(name) Format name##_format();
#include "format_list.inc"
#undef STOT_FORMAT

std::unique_ptr<Container> open_container(const InputFilePtr& file, const SessionPtr& session) {
  static const Format kFormats[] = {
#define STOT_FORMAT(name) name##_format(),
#include "format_list.inc"
#undef STOT_FORMAT
  };
  const std::string& path = file->path();
  if (file->size() == 0) refuse("{}: the file is empty", path);
  using enum Format::Evidence;
  for (const Format::Evidence evidence : {signature, content, last_resort}) {
    for (const Format& format : kFormats) {
      if (format.evidence != evidence) continue;
      if (std::unique_ptr<Container> container = format.open(file, session)) return container;
    }
  }
  refuse("{}: is a binary file, but neither HDF5 nor npy; if it should be, its start is corrupt", path);
}

std::unique_ptr<Container> open_container(const std::string& path, const SessionPtr& session) {
  session->note_file(path);
  return open_container(std::make_shared<const InputFile>(path), session);
}

}  // namespace stot::reading
