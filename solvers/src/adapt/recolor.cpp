#include "stot/solvers/recolor.h"

#include <fmt/format.h>

#include "adapt/colour_lattice.h"
#include "apply/mover.h"
#include "distance/self_transport.h"
#include "stot/core/error.h"

namespace stot {
namespace {

// An entropic map also blurs colours towards their neighbours. Subtracting the map of the picture onto
// itself undoes that: fine detail survives, and a picture that is its own palette stays as it is.
Matrix debiased_shifts(const Measure& from, const Measure& to, const RecolorOptions& options,
                       Result& result) {
  const Runtime& runtime = options.solver.runtime;
  const double allowed_error = kShareAccuracy * options.epsilon;
  result = solve({view_cloud(from, "the image"), view_cloud(to, "the palette"), Cost(), options.epsilon},
                 options.solver);
  runtime.check_cancelled();
  Sweeper forward(to, Cost(), runtime, mean_point(from));
  forward.set_potential(result.potential, options.epsilon, allowed_error);
  SelfTransport onto_itself(from, Cost(), options.epsilon, runtime);
  // A share that is off by this much moves a colour by far less than one level.
  constexpr double kSelfTolerance = 0.01;
  if (!onto_itself.converge(kSelfTolerance, allowed_error)) result.stop_reason = StopReason::stalled;
  return (onto_itself.slopes(allowed_error).gradient - transform_slopes(from, forward).gradient) / 2;
}

}  // namespace

Recoloured recolor(const Image& image, const Image& palette, const RecolorOptions& options) {
  if (!(options.epsilon > 0 && std::isfinite(options.epsilon))) {
    throw InputError(fmt::format("epsilon must be positive, not {}", options.epsilon));
  }
  if (!(options.strength >= 0 && options.strength <= 1)) {
    throw InputError(fmt::format("strength must be from 0 to 1, not {}", options.strength));
  }
  const Runtime& runtime = options.solver.runtime;
  Recoloured recoloured;
  with_threads(runtime.threads, [&] {
    const ColourHistogram from = colour_histogram(image, "image", runtime);
    const ColourHistogram to = colour_histogram(palette, "palette", runtime);
    const Matrix shifts =
        options.strength * debiased_shifts(from.colours, to.colours, options, recoloured.result);
    recoloured.image = shift_colours(image, from, shifts, image.is_grey() && palette.is_grey(), runtime);
  });
  // The samples now mean what the palette's do.
  const Image& model = options.strength >= 0.5 ? palette : image;
  if (model.is_grey() == recoloured.image.is_grey()) recoloured.image.colour_profile = model.colour_profile;
  return recoloured;
}

}  // namespace stot
