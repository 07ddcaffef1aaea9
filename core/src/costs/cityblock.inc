struct Cityblock : Formula {
  static constexpr std::string_view kName = "cityblock";

  template <class V>
  constexpr V add(V sum, V x, V y) const {
    return sum + absolute(x - y);
  }
  template <class V>
  constexpr V finish(V sum) const {
    return sum;
  }
};
