#include "adapt/colour_lattice.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "stot/core/error.h"

namespace stot {
namespace {

constexpr int kLatticeCells = 24;
constexpr int kLatticeSide = kLatticeCells + 1;
constexpr int kLatticeNodes = kLatticeSide * kLatticeSide * kLatticeSide;
constexpr std::array<int, 3> kLatticeSteps{kLatticeSide * kLatticeSide, kLatticeSide, 1};

/// Red, green, blue and alpha, from 0 to 1.
using Rgba = Eigen::Array4f;

template <int kBytes>
struct Samples {
  static constexpr float kLargest = kBytes == 1 ? 255 : 65535;

  static float read(const std::uint8_t* pixel, Index channel) {
    return kBytes == 1 ? pixel[channel] : pixel[2 * channel] * 256 + pixel[2 * channel + 1];
  }
  static void write(std::uint8_t* pixel, Index channel, int value) {
    if (kBytes == 2) pixel[2 * channel] = value >> 8;
    pixel[kBytes * channel + kBytes - 1] = value & 0xff;
  }
  static Rgba read_colour(const std::uint8_t* pixel, int channels) {
    const int step = channels < 3 ? 0 : 1;
    const float alpha = channels % 2 == 0 ? read(pixel, channels - 1) : kLargest;
    return Rgba(read(pixel, 0), read(pixel, step), read(pixel, Index{2} * step), alpha) * (1 / kLargest);
  }
  static void write_colour(std::uint8_t* pixel, int channels, const Rgba& colour) {
    const Eigen::Array4i levels = (colour.max(0).min(1) * kLargest + 0.5F).template cast<int>();
    for (int k = 0; k < (channels < 3 ? 1 : 3); ++k) write(pixel, k, levels[k]);
    if (channels % 2 == 0) write(pixel, channels - 1, levels[3]);
  }
};

struct Tetrahedron {
  std::array<int, 4> nodes;
  std::array<float, 4> shares;
};

// From the cell's darkest corner to its brightest, along the axes in the order of the colour's offsets.
inline Tetrahedron tetrahedron_of(const Rgba& colour) {
  const Eigen::Array4i cell = (colour * kLatticeCells).min(kLatticeCells - 1).cast<int>();
  const Rgba offset = colour * kLatticeCells - cell.cast<float>();
  const float red = offset[0];
  const float green = offset[1];
  const float blue = offset[2];
  const float most = std::max(red, std::max(green, blue));
  const float least = std::min(red, std::min(green, blue));
  const float middle = std::max(std::min(red, green), std::min(std::max(red, green), blue));
  // By the three comparisons, since branches on them could not be predicted. Orders 3 and 4 cannot occur.
  const int order = int{red >= green} + 2 * int{green >= blue} + 4 * int{red >= blue};
  static constexpr std::array<int, 8> kFirstAxis{2, 2, 1, 0, 0, 0, 1, 0};
  static constexpr std::array<int, 8> kLastAxis{0, 1, 0, 2, 2, 1, 2, 2};
  const int darkest = cell[0] * kLatticeSteps[0] + cell[1] * kLatticeSteps[1] + cell[2];
  const int brightest = darkest + kLatticeSteps[0] + kLatticeSteps[1] + 1;
  return {{darkest, darkest + kLatticeSteps[kFirstAxis[order]], brightest - kLatticeSteps[kLastAxis[order]],
           brightest},
          {1 - most, most - middle, middle - least, least}};
}

/// Per node: the sums of the colours, and of their weights.
using NodeSums = Eigen::Array<double, Eigen::Dynamic, 4, Eigen::RowMajor>;

template <int kBytes>
void add_pixel_row(const Image& image, Index row, NodeSums& sums) {
  const int channels = image.channels;
  const std::uint8_t* pixel = image.bytes.data() + row * image.row_bytes();
  for (Index left = image.width; left > 0; --left, pixel += Index{kBytes} * channels) {
    const Rgba colour = Samples<kBytes>::read_colour(pixel, channels);
    const Tetrahedron around = tetrahedron_of(colour);
    const Eigen::Array4d weighted =
        (Rgba(colour[0], colour[1], colour[2], 1) * colour[3]).template cast<double>();
    for (int k = 0; k < 4; ++k) sums.row(around.nodes[k]) += around.shares[k] * weighted.transpose();
  }
}

template <int kBytes>
void shift_pixel_row(const Image& image, Index row, const Rgba* shifts, Image& shifted) {
  const int channels = image.channels;
  const int new_channels = shifted.channels;
  const std::uint8_t* pixel = image.bytes.data() + row * image.row_bytes();
  std::uint8_t* written = shifted.bytes.data() + row * shifted.row_bytes();
  for (Index left = image.width; left > 0; --left) {
    Rgba colour = Samples<kBytes>::read_colour(pixel, channels);
    const Tetrahedron around = tetrahedron_of(colour);
    for (int k = 0; k < 4; ++k) colour += around.shares[k] * shifts[around.nodes[k]];
    Samples<kBytes>::write_colour(written, new_channels, colour);
    pixel += Index{kBytes} * channels;
    written += Index{kBytes} * new_channels;
  }
}

NodeSums sum_pixels(const Image& image, const Runtime& runtime) {
  constexpr Index kMostStripes = 16;
  constexpr Index kLeastStripePixels = Index{1} << 17;
  std::vector<NodeSums> stripes(std::clamp<Index>(image.pixels() / kLeastStripePixels, 1, kMostStripes));
  const Index stripe_rows = divide_up(image.height, std::ssize(stripes));
  parallel_for(std::ssize(stripes), [&](Index stripe) {
    stripes[stripe].setZero(kLatticeNodes, 4);
    for (Index row = stripe * stripe_rows; row < std::min(image.height, (stripe + 1) * stripe_rows); ++row) {
      runtime.check_cancelled();
      (image.depth == 8 ? add_pixel_row<1> : add_pixel_row<2>)(image, row, stripes[stripe]);
    }
  });
  for (size_t stripe = 1; stripe < stripes.size(); ++stripe) stripes[0] += stripes[stripe];
  return std::move(stripes[0]);
}

}  // namespace

ColourHistogram colour_histogram(const Image& image, const char* role, const Runtime& runtime) {
  if (image.channels < 1 || image.channels > 4 || (image.depth != 8 && image.depth != 16) ||
      image.width < 1 || image.height < 1 || std::ssize(image.bytes) != image.height * image.row_bytes()) {
    throw InputError(fmt::format("the {} must have pixels of 1 to 4 channels of 8 or 16 bits", role));
  }
  const NodeSums sums = sum_pixels(image, runtime);
  ColourHistogram histogram;
  for (Index node = 0; node < kLatticeNodes; ++node) {
    if (sums(node, 3) > 0) histogram.nodes.push_back(node);
  }
  if (histogram.nodes.empty()) throw InputError(fmt::format("the {} is wholly transparent", role));
  const Index count = std::ssize(histogram.nodes);
  histogram.colours = {Matrix(count, 3), Vector(count)};
  for (Index i = 0; i < count; ++i) {
    const Index node = histogram.nodes[i];
    histogram.colours.points.row(i) = sums.row(node).head<3>() / sums(node, 3);
    histogram.colours.weights[i] = sums(node, 3);
  }
  histogram.colours.weights /= histogram.colours.weights.sum();
  return histogram;
}

Image shift_colours(const Image& image, const ColourHistogram& histogram, const Matrix& shifts, bool grey,
                    const Runtime& runtime) {
  std::vector<Rgba> by_node(kLatticeNodes, Rgba::Zero());
  for (Index i = 0; i < shifts.rows(); ++i)
    by_node[histogram.nodes[i]].head<3>() = shifts.row(i).cast<float>();
  Image shifted{.width = image.width,
                .height = image.height,
                .channels = (grey ? 1 : 3) + (image.has_alpha() ? 1 : 0),
                .depth = image.depth};
  shifted.bytes.resize(shifted.height * shifted.row_bytes());
  parallel_for(image.height, [&](Index row) {
    runtime.check_cancelled();
    (image.depth == 8 ? shift_pixel_row<1> : shift_pixel_row<2>)(image, row, by_node.data(), shifted);
  });
  return shifted;
}

}  // namespace stot
