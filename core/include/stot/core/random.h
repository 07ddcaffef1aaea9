#pragma once

#include <cstdint>
#include <memory>
#include <span>

namespace stot {

constexpr std::uint64_t kKeyStride = 0x9e3779b97f4a7c15U;

/// Scrambles a key with a counter. Chained, it keys randomness by (seed, stream, block), which makes
/// draws independent of the order in which threads make them.
constexpr std::uint64_t mix_key(std::uint64_t key, std::uint64_t counter) {
  std::uint64_t bits = key + kKeyStride * (counter + 1);
  bits = (bits ^ (bits >> 30U)) * 0xbf58476d1ce4e5b9U;
  bits = (bits ^ (bits >> 27U)) * 0x94d049bb133111ebU;
  return bits ^ (bits >> 31U);
}

/// The key that gives for a counter what `key` gives for that counter plus `skipped`.
constexpr std::uint64_t skip_counters(std::uint64_t key, std::uint64_t skipped) {
  return key + kKeyStride * skipped;
}

/// A uniform number in [0, 1) from a mixed key.
constexpr double to_unit_interval(std::uint64_t key) { return static_cast<double>(key >> 11U) * 0x1p-53; }

/// The key of a named stream of draws under a seed.
constexpr std::uint64_t stream_key(std::uint64_t seed, const char* name) {
  std::uint64_t key = mix_key(seed, 0);
  for (; *name != '\0'; ++name) key = mix_key(key, static_cast<unsigned char>(*name));
  return key;
}

/// Draws that are the same on every platform. Making one takes about a microsecond.
class Random {
 public:
  explicit Random(std::uint64_t key, std::uint64_t block = 0);
  Random(Random&&) noexcept;
  Random& operator=(Random&&) noexcept;
  ~Random();

  double uniform();  ///< In [0, 1).
  double normal();
  std::int64_t below(std::int64_t limit);
  void fill_uniform(std::span<double> values);
  void fill_normal(std::span<double> values);
  void shuffle(std::span<std::int64_t> values);

 private:
  struct Engine;
  std::unique_ptr<Engine> engine_;
};

}  // namespace stot
