struct Minkowski : Formula {
  static constexpr std::string_view kName = "minkowski";
  static constexpr double kLeastParameter = 1;
  static constexpr double kGreatestParameter = 20;

  template <class V>
  constexpr V add(V sum, V x, V y) const {
    return sum + to_power(absolute(x - y), parameter);
  }
  template <class V>
  constexpr V finish(V sum) const {
    return to_power(sum, 1 / parameter);
  }
};
