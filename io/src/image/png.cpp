#include <png.h>
#include <zlib.h>

#include <array>
#include <new>

#include "image/codecs.h"
#include "stot/core/error.h"

namespace stot {
namespace {

[[noreturn]] void on_png_error(png_structp png, png_const_charp message) {
  static_cast<CodecErrors*>(png_get_error_ptr(png))->fail(message);
}

// Warnings concern ancillary chunks, never pixels.
void on_png_warning(png_structp /*png*/, png_const_charp /*message*/) {}

class PngSession {
 public:
  enum class Mode { read, write };

  PngSession(Mode mode, std::FILE* file) : mode_(mode) {
    const auto create = mode == Mode::read ? png_create_read_struct : png_create_write_struct;
    png = create(PNG_LIBPNG_VER_STRING, &errors, on_png_error, on_png_warning);
    if (png == nullptr) throw std::bad_alloc();
    info = png_create_info_struct(png);
    png_init_io(png, file);
    png_set_benign_errors(png, 1);
  }
  PngSession(const PngSession&) = delete;
  PngSession& operator=(const PngSession&) = delete;
  ~PngSession() {
    if (mode_ == Mode::read) {
      png_destroy_read_struct(&png, &info, nullptr);
    } else {
      png_destroy_write_struct(&png, &info);
    }
  }

  CodecErrors errors;
  png_structp png = nullptr;
  png_infop info = nullptr;

 private:
  Mode mode_;
};

void read_png_pixels(png_structp png, png_infop info, Image& image, const Runtime& runtime) {
  png_read_info(png, info);
  png_set_expand(png);  // Palettes, fewer than 8 bits, and a transparent colour.
  const int passes = png_set_interlace_handling(png);
  png_read_update_info(png, info);
  image.width = png_get_image_width(png, info);
  image.height = png_get_image_height(png, info);
  image.channels = png_get_channels(png, info);
  image.depth = png_get_bit_depth(png, info);
  allocate_pixels(image, runtime);
  for (int pass = 0; pass < passes; ++pass) {
    for (Index row = 0; row < image.height; ++row) {
      runtime.check_cancelled();
      png_read_row(png, image.bytes.data() + row * image.row_bytes(), nullptr);
    }
  }
  png_read_end(png, info);
}

void read_png_metadata(png_structp png, png_infop info, StoredImage& stored) {
  png_bytep bytes = nullptr;
  png_uint_32 size = 0;
  png_charp name = nullptr;
  int compression = 0;
  if (png_get_iCCP(png, info, &name, &compression, &bytes, &size) != 0) {
    stored.image.colour_profile.assign(bytes, bytes + size);
  }
  if (png_get_eXIf_1(png, info, &size, &bytes) != 0) stored.exif.assign(bytes, bytes + size);
}

}  // namespace

StoredImage decode_png(std::FILE* file, const Runtime& runtime) {
  PngSession session(PngSession::Mode::read, file);
  StoredImage stored;
  session.errors.guard<InputError>("the PNG is damaged or cut short: ", [&] {
    read_png_pixels(session.png, session.info, stored.image, runtime);
    read_png_metadata(session.png, session.info, stored);
  });
  return stored;
}

void encode_png(const Image& image, std::FILE* file, const Runtime& runtime) {
  constexpr std::array kColourTypes{PNG_COLOR_TYPE_GRAY, PNG_COLOR_TYPE_GRAY_ALPHA, PNG_COLOR_TYPE_RGB,
                                    PNG_COLOR_TYPE_RGB_ALPHA};
  PngSession session(PngSession::Mode::write, file);
  session.errors.guard<std::runtime_error>("cannot write the PNG: ", [&] {
    png_structp png = session.png;
    png_set_IHDR(png, session.info, image.width, image.height, image.depth,
                 kColourTypes.at(image.channels - 1), PNG_INTERLACE_NONE, PNG_COMPRESSION_TYPE_DEFAULT,
                 PNG_FILTER_TYPE_DEFAULT);
    if (!image.colour_profile.empty()) {
      png_set_iCCP(png, session.info, "ICC profile", PNG_COMPRESSION_TYPE_BASE, image.colour_profile.data(),
                   image.colour_profile.size());
    }
    // On photographs, searching for matches takes most of the time and gains little.
    png_set_filter(png, PNG_FILTER_TYPE_BASE, PNG_FILTER_UP);
    png_set_compression_strategy(png, Z_RLE);
    png_write_info(png, session.info);
    for (Index row = 0; row < image.height; ++row) {
      runtime.check_cancelled();
      png_write_row(png, image.bytes.data() + row * image.row_bytes());
    }
    png_write_end(png, nullptr);
  });
}

}  // namespace stot
