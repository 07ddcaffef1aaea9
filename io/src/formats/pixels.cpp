#include "formats/single_array.h"
#include "stot/io/image_file.h"

// A PNG or JPEG image as a cloud of colours: one row per pixel, in [0, 1], without alpha.

namespace stot::reading {
namespace {

class PixelTable final : public Table {
 public:
  PixelTable(Image image, const std::string& path)
      : Table({.name = path,
               .rows = image.pixels(),
               .width = image.is_grey() ? 1 : 3,
               .shape = {image.height, image.width, image.is_grey() ? 1 : 3},
               .resident_bytes = std::ssize(image.bytes)}),
        image_(std::move(image)) {}

  void read(Index first, Index count, double* out) const override {
    for (Index pixel = first; pixel < first + count; ++pixel) {
      const std::uint8_t* bytes = image_.bytes.data() + pixel * image_.pixel_bytes();
      for (Index k = 0; k < width(); ++k) {
        *out++ = image_.depth == 8 ? bytes[k] / 255.0 : (bytes[2 * k] * 256 + bytes[2 * k + 1]) / 65535.0;
      }
    }
  }

 private:
  Image image_;
};

class PixelContainer final : public SingleArray {
 public:
  PixelContainer(const std::string& path, const Runtime& runtime)
      : SingleArray(path), pixels_(std::make_shared<PixelTable>(read_image(path, runtime), path)) {}

  std::string format() const override { return "image"; }

 private:
  std::string element_type() const override { return "colours in [0, 1]"; }

  TablePtr table(Orientation orientation) const override {
    require_plain_orientation(orientation, path_, "an image");
    return pixels_;
  }

  TablePtr pixels_;
};

std::unique_ptr<Container> open_pixels(const InputFilePtr& file, const SessionPtr& session) {
  const std::string head = file->text_at(0, 4);
  if (head != "\x89PNG" && !head.starts_with("\xff\xd8\xff")) return nullptr;
  return std::make_unique<PixelContainer>(file->path_on_disk(), session->runtime);
}

}  // namespace

Format pixels_format() { return {Format::Evidence::signature, open_pixels}; }

}  // namespace stot::reading
