#pragma once

#include <csetjmp>
#include <cstdio>
#include <string>

#include "stot/core/image.h"
#include "stot/core/runtime.h"

namespace stot {

/// A picture as its file stores it.
struct StoredImage {
  Image image;
  std::vector<std::uint8_t> exif;  ///< From the TIFF header on.
};

// These throw an InputError that gives the cause but not the file's name.
StoredImage decode_png(std::FILE* file, const Runtime& runtime);
StoredImage decode_jpeg(std::FILE* file, const Runtime& runtime);

void encode_png(const Image& image, std::FILE* file, const Runtime& runtime);
void encode_jpeg(const Image& image, std::FILE* file, const Runtime& runtime);

/// Allocates the pixels that the image's shape calls for, if the limits allow.
void allocate_pixels(Image& image, const Runtime& runtime);

/// Carries the errors of libpng and libjpeg, which must leave by longjmp, out as exceptions.
class CodecErrors {
 public:
  [[noreturn]] void fail(const char* message) {
    message_ = message;
    std::longjmp(landing_, 1);
  }

  /// No object with a destructor may be alive in `calls` while it is inside the library.
  template <class Error, class Calls>
  void guard(const char* context, const Calls& calls) {
    if (setjmp(landing_) != 0) throw Error(context + message_);
    calls();
  }

 private:
  std::jmp_buf landing_{};
  std::string message_;
};

}  // namespace stot
