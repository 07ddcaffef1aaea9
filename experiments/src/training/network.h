#pragma once

#include <vector>

#include "stot/core/random.h"
#include "stot/core/types.h"

namespace stot {

/// A small fully connected network with tanh between its layers, trained by Adam.
class Network {
 public:
  /// `widths` run from the input to the output. `bounded` puts a tanh after the last layer too.
  Network(const std::vector<Index>& widths, bool bounded, Random& random);

  /// Maps rows, and remembers what backward() needs.
  const Matrix& forward(const Matrix& rows);
  /// Takes a loss's gradient at the last output, keeps its gradient at the weights for step(), and returns
  /// its gradient at the input.
  Matrix backward(Matrix gradient);
  void step(double rate);

 private:
  struct Layer {
    Matrix input;  ///< With a last column of ones, which the last row of the weights multiplies.
    Matrix weights;
    Matrix output;
    Matrix gradient;
    Matrix mean;  ///< Adam's running moments.
    Matrix square;
    bool bounded = true;
  };

  std::vector<Layer> layers_;
  Index steps_ = 0;
};

}  // namespace stot
