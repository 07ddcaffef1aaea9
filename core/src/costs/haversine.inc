// The great-circle distance in kilometres between (latitude, longitude) pairs in degrees.
struct Haversine : Formula {
  static constexpr std::string_view kName = "haversine";
  static constexpr int kDegree = 0;
  static constexpr bool kOnSphere = true;
  static constexpr double kEarthRadius = 6371.0088;

  static std::int64_t embedded_dimension(std::int64_t /*dimension*/) { return 3; }
  static void embed(const double* point, std::int64_t /*dimension*/, double* embedded) {
    const double latitude = point[0] * std::numbers::pi / 180;
    const double longitude = point[1] * std::numbers::pi / 180;
    embedded[0] = std::cos(latitude) * std::cos(longitude);
    embedded[1] = std::cos(latitude) * std::sin(longitude);
    embedded[2] = std::sin(latitude);
  }
  static std::string_view objection(const double* point, std::int64_t dimension) {
    if (dimension != 2) return "point that is not (latitude, longitude) under the haversine cost";
    return std::abs(point[0]) > 90 ? "latitude (the first column) beyond 90 degrees under the haversine cost"
                                   : "";
  }

  template <class V>
  constexpr V add(V sum, V x, V y) const {
    return mul_add(x - y, x - y, sum);
  }
  template <class V>
  constexpr V finish(V sum) const {
    return arcsine(smaller(root(sum) * constant(sum, 0.5), constant(sum, 1))) *
           constant(sum, 2 * kEarthRadius);
  }
};
