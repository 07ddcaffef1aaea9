#pragma once

#include <filesystem>

#include "stot/core/image.h"
#include "stot/core/runtime.h"

namespace stot {

constexpr Index kMostImagePixels = Index{1} << 29;

/// A PNG or JPEG file, whatever its name, turned as its Exif orientation says. A damaged one, or one that
/// exceeds kMostImagePixels or the runtime's memory, is an InputError.
Image read_image(const std::filesystem::path& path, const Runtime& runtime = {});

/// Throws an InputError unless the path ends in .png, .jpg or .jpeg and that format can hold the image.
void check_image_output(const std::filesystem::path& path, const Image& image);

/// Writes atomically, in the format that the extension names. JPEG keeps 8 bits per sample.
void write_image(const std::filesystem::path& path, const Image& image, const Runtime& runtime = {});

}  // namespace stot
