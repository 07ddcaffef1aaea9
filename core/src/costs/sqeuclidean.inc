struct SquaredEuclidean : Formula {
  static constexpr std::string_view kName = "sqeuclidean";
  static constexpr int kDegree = 2;
  static constexpr double kSquares = 1;
  static constexpr double kProduct = 2;

  template <class V>
  constexpr V add(V sum, V x, V y) const {
    return mul_add(x - y, x - y, sum);
  }
  template <class V>
  constexpr V finish(V sum) const {
    return sum;
  }
};
