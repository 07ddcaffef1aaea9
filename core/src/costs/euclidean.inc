// Never a matrix product: the root would magnify its rounding between close points.
struct Euclidean : Formula {
  static constexpr std::string_view kName = "euclidean";

  template <class V>
  constexpr V add(V sum, V x, V y) const {
    return mul_add(x - y, x - y, sum);
  }
  template <class V>
  constexpr V finish(V sum) const {
    return root(sum);
  }
};
