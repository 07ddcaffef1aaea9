struct Dot : Formula {
  static constexpr std::string_view kName = "dot";
  static constexpr int kDegree = 2;
  static constexpr bool kGrowsWithDistance = false;
  static constexpr double kProduct = 1;

  template <class V>
  constexpr V add(V sum, V x, V y) const {
    return mul_add(x, y, sum);
  }
  template <class V>
  constexpr V finish(V sum) const {
    return constant(sum, 0) - sum;
  }
};
