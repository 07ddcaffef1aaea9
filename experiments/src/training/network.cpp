#include "training/network.h"

#include <cmath>

#include "stot/core/product.h"

namespace stot {
namespace {

Matrix transposed_times(const Matrix& left, const Matrix& right) {
  Matrix product = Matrix::Zero(left.cols(), right.cols());
  add_transposed_product(left, right, product);
  return product;
}

}  // namespace

Network::Network(const std::vector<Index>& widths, bool bounded, Random& random) {
  for (std::size_t k = 1; k < widths.size(); ++k) {
    Layer& layer = layers_.emplace_back();
    layer.weights = layer.mean = layer.square = Matrix::Zero(widths[k - 1] + 1, widths[k]);
    random.fill_normal({layer.weights.data(), static_cast<std::size_t>(layer.weights.size())});
    layer.weights /= std::sqrt(static_cast<double>(layer.weights.rows()));
  }
  layers_.back().bounded = bounded;
}

const Matrix& Network::forward(const Matrix& rows) {
  const Matrix* input = &rows;
  for (Layer& layer : layers_) {
    layer.input.setOnes(input->rows(), input->cols() + 1);
    layer.input.leftCols(input->cols()) = *input;
    layer.output = transposed_times(layer.input.transpose(), layer.weights);
    // tanh, by way of an exponential that Eigen vectorises.
    if (layer.bounded) layer.output = 1 - 2 / ((2 * layer.output.array()).exp() + 1);
    input = &layer.output;
  }
  return *input;
}

Matrix Network::backward(Matrix gradient) {
  for (auto layer = layers_.rbegin(); layer != layers_.rend(); ++layer) {
    if (layer->bounded) gradient.array() *= 1 - layer->output.array().square();
    layer->gradient = transposed_times(layer->input, gradient);
    gradient =
        transposed_times(gradient.transpose(), layer->weights.topRows(layer->weights.rows() - 1).transpose());
  }
  return gradient;
}

void Network::step(double rate) {
  constexpr double kMeanDecay = 0.9;
  constexpr double kSquareDecay = 0.999;
  const auto steps = static_cast<double>(++steps_);
  const double unbiased =
      rate * std::sqrt(1 - std::pow(kSquareDecay, steps)) / (1 - std::pow(kMeanDecay, steps));
  for (Layer& layer : layers_) {
    layer.mean = kMeanDecay * layer.mean + (1 - kMeanDecay) * layer.gradient;
    layer.square = kSquareDecay * layer.square + (1 - kSquareDecay) * layer.gradient.cwiseAbs2();
    layer.weights.array() -= unbiased * layer.mean.array() / (layer.square.array().sqrt() + 1e-8);
  }
}

}  // namespace stot
