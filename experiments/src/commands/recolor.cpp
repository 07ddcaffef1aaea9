#include "stot/solvers/recolor.h"

#include <chrono>

#include "commands/commands.h"
#include "stot/experiments/solve_options.h"
#include "stot/experiments/use_options.h"
#include "stot/io/image_file.h"

namespace stot {
namespace {

constexpr const char* kRecolorDescription =
    R"(Gives IMAGE the colours of PALETTE, at full resolution. Both are PNG or JPEG files of any size, in
colour or grey. Transparency is kept, and transparent pixels do not count as colours.

Examples:
  stot recolor day.jpg sunset.jpg --output evening.jpg
  stot recolor day.jpg sunset.jpg --strength 0.5 --output afternoon.png)";

Summary run_recolor(const Settings& settings, const Context& context) {
  const auto start = std::chrono::steady_clock::now();
  const RecolorOptions options{.epsilon = settings.real("epsilon"),
                               .strength = settings.real("strength"),
                               .solver = make_options(settings, context)};
  const Runtime& runtime = options.solver.runtime;
  context.status("reading the images");
  std::array<Image, 2> images;
  parallel_for(
      2, [&](Index i) { images[i] = read_image(settings.text(i == 0 ? "image" : "palette"), runtime); });
  check_image_output(settings.text("output"), images[0]);
  Recoloured recoloured = recolor(images[0], images[1], options);
  context.status("writing the image");
  write_image(settings.text("output"), recoloured.image, runtime);

  recoloured.result.seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  Summary summary = summarise(recoloured.result);
  summary.add("width", recoloured.image.width).add("height", recoloured.image.height);
  return summary;
}

}  // namespace

Command recolor_command() {
  const RecolorOptions usual;
  const OptionTable own = {
      {.name = "output",
       .type = OptionType::output,
       .help = "The image to write: .png, .jpg or .jpeg",
       .required = true},
      {.name = "strength",
       .type = OptionType::real,
       .help = "How far to move the colours, from 0 to 1",
       .fallback = usual.strength,
       .minimum = 0,
       .maximum = 1},
      {.name = "epsilon",
       .type = OptionType::real,
       .help = "Regularisation, for colours in the unit cube; more gives smoother changes",
       .fallback = usual.epsilon,
       .minimum = 0}};
  return {.name = "recolor",
          .brief = "Give an image the colours of another",
          .description = kRecolorDescription,
          .positionals =
              {{.name = "image", .type = OptionType::input, .help = "The image to change", .required = true},
               {.name = "palette",
                .type = OptionType::input,
                .help = "The image whose colours it takes",
                .required = true}},
          .options = grouped("Colours", own) + inner_solve_options() + runtime_options(),
          .run = run_recolor};
}

}  // namespace stot
