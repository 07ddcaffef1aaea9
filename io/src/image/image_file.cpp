#include "stot/io/image_file.h"

#include <fmt/format.h>
#include <libexif/exif-data.h>

#include <algorithm>
#include <cctype>
#include <cerrno>
#include <cstring>
#include <memory>

#include "image/codecs.h"
#include "stot/core/error.h"
#include "stot/core/memory.h"
#include "stot/io/output_file.h"

namespace stot {
namespace {

struct CloseImageStream {
  void operator()(std::FILE* file) const { std::fclose(file); }
};
using ImageStream = std::unique_ptr<std::FILE, CloseImageStream>;

enum class ImageFormat { png, jpeg };

ImageFormat format_named_by(const std::filesystem::path& path) {
  std::string extension = path.extension().string();
  for (char& letter : extension) letter = std::tolower(static_cast<unsigned char>(letter));
  if (extension == ".png") return ImageFormat::png;
  if (extension == ".jpg" || extension == ".jpeg") return ImageFormat::jpeg;
  throw InputError(fmt::format("{}: an image's name must end in .png, .jpg or .jpeg", path.string()));
}

StoredImage decode_image(const std::filesystem::path& path, const Runtime& runtime) {
  const ImageStream file(std::fopen(path.c_str(), "rb"));
  if (!file) throw InputError(std::strerror(errno));
  // The codec checks the rest of its signature.
  const int first_byte = std::ungetc(std::fgetc(file.get()), file.get());
  if (first_byte == 0x89) return decode_png(file.get(), runtime);
  if (first_byte == 0xff) return decode_jpeg(file.get(), runtime);
  throw InputError("not a PNG or JPEG file");
}

/// From 1, which is upright, to 8.
int exif_orientation(const std::vector<std::uint8_t>& tiff) {
  if (tiff.empty()) return 1;
  std::vector<std::uint8_t> segment{'E', 'x', 'i', 'f', 0, 0};
  std::copy(tiff.begin(), tiff.end(), std::back_inserter(segment));
  const std::unique_ptr<ExifData, void (*)(ExifData*)> exif(
      exif_data_new_from_data(segment.data(), segment.size()), exif_data_unref);
  const ExifEntry* entry =
      exif ? exif_content_get_entry(exif->ifd[EXIF_IFD_0], EXIF_TAG_ORIENTATION) : nullptr;
  if (entry == nullptr || entry->format != EXIF_FORMAT_SHORT || entry->size < 2) return 1;
  const int orientation = exif_get_short(entry->data, exif_data_get_byte_order(exif.get()));
  return orientation >= 1 && orientation <= 8 ? orientation : 1;
}

Image turn_upright(Image stored, int orientation) {
  if (orientation == 1) return stored;
  const bool transposed = orientation >= 5;
  const bool columns_reversed = orientation == 2 || orientation == 3 || orientation >= 7;
  const bool rows_reversed = orientation == 3 || orientation == 4 || orientation == 6 || orientation == 7;
  Image upright = stored;
  if (transposed) std::swap(upright.width, upright.height);
  const Index pixel_bytes = stored.pixel_bytes();
  parallel_for(upright.height, [&](Index y) {
    for (Index x = 0; x < upright.width; ++x) {
      Index row = transposed ? x : y;
      Index column = transposed ? y : x;
      if (rows_reversed) row = stored.height - 1 - row;
      if (columns_reversed) column = stored.width - 1 - column;
      std::memcpy(&upright.bytes[(y * upright.width + x) * pixel_bytes],
                  &stored.bytes[(row * stored.width + column) * pixel_bytes], pixel_bytes);
    }
  });
  return upright;
}

bool is_opaque(const Image& image) {
  if (!image.has_alpha()) return true;
  for (Index end = image.pixel_bytes(); end <= std::ssize(image.bytes); end += image.pixel_bytes()) {
    if (image.bytes[end - image.depth / 8] != 0xff) return false;
  }
  return true;
}

}  // namespace

void allocate_pixels(Image& image, const Runtime& runtime) {
  if (image.pixels() > kMostImagePixels) {
    throw InputError(fmt::format("{} x {} pixels are more than the limit of {}", image.width, image.height,
                                 kMostImagePixels));
  }
  const Index bytes = image.height * image.row_bytes();
  MemoryBudget(runtime.memory).require(2 * bytes, "the image and a changed copy");
  image.bytes.resize(bytes);
}

Image read_image(const std::filesystem::path& path, const Runtime& runtime) {
  try {
    StoredImage stored = decode_image(path, runtime);
    return turn_upright(std::move(stored.image), exif_orientation(stored.exif));
  } catch (const InputError& error) {
    throw InputError(fmt::format("{}: {}", path.string(), error.what()));
  }
}

void check_image_output(const std::filesystem::path& path, const Image& image) {
  constexpr Index kLongestJpegSide = 65500;
  if (format_named_by(path) == ImageFormat::png) return;
  if (!is_opaque(image)) {
    throw InputError(fmt::format("{}: JPEG cannot hold the image's transparency; use .png", path.string()));
  }
  if (std::max(image.width, image.height) > kLongestJpegSide) {
    throw InputError(
        fmt::format("{}: JPEG holds at most {} pixels a side; use .png", path.string(), kLongestJpegSide));
  }
}

void write_image(const std::filesystem::path& path, const Image& image, const Runtime& runtime) {
  check_image_output(path, image);
  const auto encode = format_named_by(path) == ImageFormat::png ? encode_png : encode_jpeg;
  OutputFile output(path);
  ImageStream file(std::fopen(output.temporary_path().c_str(), "wb"));
  if (file) encode(image, file.get(), runtime);
  if (!file || std::fclose(file.release()) != 0) {
    throw std::runtime_error(fmt::format("cannot write {}: {}", path.string(), std::strerror(errno)));
  }
  output.commit();
}

}  // namespace stot
