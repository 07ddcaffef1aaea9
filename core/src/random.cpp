#include "stot/core/random.h"

#include <boost/random/mersenne_twister.hpp>
#include <boost/random/normal_distribution.hpp>
#include <boost/random/uniform_int_distribution.hpp>

namespace stot {

struct Random::Engine {
  boost::random::mt19937_64 bits;
  boost::random::normal_distribution<double> normal;
};

Random::Random(std::uint64_t key, std::uint64_t block)
    : engine_(
          new Engine{boost::random::mt19937_64(mix_key(key, block)), boost::random::normal_distribution()}) {}
Random::Random(Random&&) noexcept = default;
Random& Random::operator=(Random&&) noexcept = default;
Random::~Random() = default;

double Random::uniform() { return to_unit_interval(engine_->bits()); }

double Random::normal() { return engine_->normal(engine_->bits); }

std::int64_t Random::below(std::int64_t limit) {
  return boost::random::uniform_int_distribution<std::int64_t>(0, limit - 1)(engine_->bits);
}

void Random::fill_uniform(std::span<double> values) {
  for (double& value : values) value = uniform();
}

void Random::fill_normal(std::span<double> values) {
  for (double& value : values) value = normal();
}

void Random::shuffle(std::span<std::int64_t> values) {
  for (std::int64_t i = std::ssize(values) - 1; i > 0; --i) std::swap(values[i], values[below(i + 1)]);
}

}  // namespace stot
