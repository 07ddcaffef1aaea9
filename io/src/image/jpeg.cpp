// jpeglib.h needs FILE and size_t.
#include <cstdio>
// clang-format off
#include <jpeglib.h>
#include <jerror.h>
// clang-format on

#include <array>
#include <cstdlib>
#include <string_view>

#include "image/codecs.h"
#include "stot/core/error.h"

namespace stot {
namespace {

constexpr int kJpegQuality = 95;
constexpr int kExifMarker = JPEG_APP0 + 1;
constexpr int kProfileMarker = JPEG_APP0 + 2;

[[noreturn]] void on_jpeg_error(j_common_ptr codec) {
  std::array<char, JMSG_LENGTH_MAX> message{};
  codec->err->format_message(codec, message.data());
  static_cast<CodecErrors*>(codec->client_data)->fail(message.data());
}

// After these warnings libjpeg would go on with invented pixels.
void on_jpeg_message(j_common_ptr codec, int /*level*/) {
  const int code = codec->err->msg_code;
  if (code == JWRN_JPEG_EOF || code == JWRN_HIT_MARKER || code == JWRN_HUFF_BAD_CODE ||
      code == JWRN_MUST_RESYNC || code == JWRN_BOGUS_PROGRESSION) {
    on_jpeg_error(codec);
  }
}

template <class Codec>
struct JpegSession {
  JpegSession() {
    codec.err = jpeg_std_error(&manager);
    manager.error_exit = on_jpeg_error;
    manager.emit_message = on_jpeg_message;
    codec.client_data = &errors;
  }
  JpegSession(const JpegSession&) = delete;
  JpegSession& operator=(const JpegSession&) = delete;
  ~JpegSession() { jpeg_destroy(reinterpret_cast<j_common_ptr>(&codec)); }

  CodecErrors errors;
  jpeg_error_mgr manager{};
  Codec codec{};
};

void read_jpeg_metadata(jpeg_decompress_struct& codec, StoredImage& stored) {
  constexpr std::string_view kExifHeader{"Exif\0\0", 6};
  for (const auto* marker = codec.marker_list; marker != nullptr; marker = marker->next) {
    const std::string_view data(reinterpret_cast<const char*>(marker->data), marker->data_length);
    if (marker->marker == kExifMarker && data.starts_with(kExifHeader) && stored.exif.empty()) {
      stored.exif.assign(data.begin() + kExifHeader.size(), data.end());
    }
  }
  JOCTET* profile = nullptr;
  unsigned int size = 0;
  if (jpeg_read_icc_profile(&codec, &profile, &size) != 0) {
    stored.image.colour_profile.assign(profile, profile + size);
    std::free(profile);
  }
}

void read_jpeg_pixels(jpeg_decompress_struct& codec, Image& image, const Runtime& runtime) {
  image.width = codec.image_width;
  image.height = codec.image_height;
  image.channels = codec.num_components;
  if (image.channels == 2 || image.channels > 4) throw InputError("the JPEG is not grey, RGB or CMYK");
  allocate_pixels(image, runtime);
  jpeg_start_decompress(&codec);
  for (Index row = 0; row < image.height; ++row) {
    runtime.check_cancelled();
    JSAMPROW samples = image.bytes.data() + row * image.row_bytes();
    jpeg_read_scanlines(&codec, &samples, 1);
  }
}

// JPEG files hold each ink inverted, as Adobe's programs write it.
void convert_inks_to_rgb(Image& image) {
  for (Index pixel = 0; pixel < image.pixels(); ++pixel) {
    const int white = image.bytes[4 * pixel + 3];
    for (int k = 0; k < 3; ++k) image.bytes[3 * pixel + k] = (image.bytes[4 * pixel + k] * white + 127) / 255;
  }
  image.channels = 3;
  image.bytes.resize(3 * image.pixels());
  image.colour_profile.clear();
}

/// The high bytes of a row's colour samples.
void pack_jpeg_row(const Image& image, Index row, int colours, JSAMPLE* packed) {
  const std::uint8_t* pixel = image.bytes.data() + row * image.row_bytes();
  const Index sample_bytes = image.depth / 8;
  const Index pixel_bytes = image.pixel_bytes();
  for (Index left = image.width; left > 0; --left, pixel += pixel_bytes) {
    for (int k = 0; k < colours; ++k) *packed++ = pixel[k * sample_bytes];
  }
}

}  // namespace

StoredImage decode_jpeg(std::FILE* file, const Runtime& runtime) {
  JpegSession<jpeg_decompress_struct> session;
  StoredImage stored;
  session.errors.guard<InputError>("the JPEG is damaged or of an unsupported kind: ", [&] {
    jpeg_decompress_struct& codec = session.codec;
    jpeg_create_decompress(&codec);
    jpeg_stdio_src(&codec, file);
    for (const int marker : {kExifMarker, kProfileMarker}) jpeg_save_markers(&codec, marker, 0xffff);
    jpeg_read_header(&codec, TRUE);
    read_jpeg_metadata(codec, stored);
    read_jpeg_pixels(codec, stored.image, runtime);
  });
  if (stored.image.channels == 4) convert_inks_to_rgb(stored.image);
  return stored;
}

void encode_jpeg(const Image& image, std::FILE* file, const Runtime& runtime) {
  JpegSession<jpeg_compress_struct> session;
  const int colours = image.is_grey() ? 1 : 3;
  std::vector<JSAMPLE> packed(image.width * colours);
  session.errors.guard<std::runtime_error>("cannot write the JPEG: ", [&] {
    jpeg_compress_struct& codec = session.codec;
    jpeg_create_compress(&codec);
    jpeg_stdio_dest(&codec, file);
    codec.image_width = image.width;
    codec.image_height = image.height;
    codec.input_components = colours;
    codec.in_color_space = image.is_grey() ? JCS_GRAYSCALE : JCS_RGB;
    jpeg_set_defaults(&codec);
    jpeg_set_quality(&codec, kJpegQuality, TRUE);
    // Colour is the point of the picture, so it keeps full resolution.
    codec.comp_info[0].h_samp_factor = codec.comp_info[0].v_samp_factor = 1;
    jpeg_start_compress(&codec, TRUE);
    if (!image.colour_profile.empty()) {
      jpeg_write_icc_profile(&codec, image.colour_profile.data(), image.colour_profile.size());
    }
    for (Index row = 0; row < image.height; ++row) {
      runtime.check_cancelled();
      JSAMPROW samples = packed.data();
      pack_jpeg_row(image, row, colours, samples);
      jpeg_write_scanlines(&codec, &samples, 1);
    }
    jpeg_finish_compress(&codec);
  });
}

}  // namespace stot
