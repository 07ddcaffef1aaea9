// 1 - cos as half the squared chord, which does not cancel between almost parallel vectors.
struct Cosine : Formula {
  static constexpr std::string_view kName = "cosine";
  static constexpr int kDegree = 2;
  static constexpr double kSquares = 0.5;
  static constexpr double kProduct = 1;
  static constexpr bool kOnSphere = true;

  static void embed(const double* point, std::int64_t dimension, double* embedded) {
    // Two steps, so that the squares neither overflow nor vanish.
    double largest = 0;
    for (std::int64_t k = 0; k < dimension; ++k) largest = std::max(largest, std::abs(point[k]));
    double squares = 0;
    for (std::int64_t k = 0; k < dimension; ++k) {
      embedded[k] = point[k] / largest;
      squares += embedded[k] * embedded[k];
    }
    const double scale = 1 / std::sqrt(squares);
    for (std::int64_t k = 0; k < dimension; ++k) embedded[k] *= scale;
  }
  static std::string_view objection(const double* point, std::int64_t dimension) {
    const bool zero = std::all_of(point, point + dimension, [](double value) { return value == 0; });
    return zero ? "zero vector under the cosine cost" : "";
  }

  template <class V>
  constexpr V add(V sum, V x, V y) const {
    return mul_add(x - y, x - y, sum);
  }
  template <class V>
  constexpr V finish(V sum) const {
    return sum * constant(sum, 0.5);
  }
};
