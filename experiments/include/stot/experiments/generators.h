#pragma once

#include <filesystem>

#include "stot/experiments/command.h"
#include "stot/io/hdf5_writer.h"

namespace stot {

/// kind (gaussian, uniform, mixture, sphere, ...), rows, dimension, mean, scale, covariance, components,
/// spread, layout-seed, seed.
OptionTable generator_options();

/// Endless if the settings give no rows. Row i depends only on the settings and i.
SourcePtr make_generator(const Settings& settings);

/// Row i has the class i modulo this number. 0 for a kind without classes.
Index generator_classes(const Settings& settings);
/// The class of each row, for a finite generator of a kind that has classes. Otherwise empty.
Words generator_labels(const Settings& settings);

/// Streams a finite source into the datasets `points` and, if it is weighted, `weights` of a new file.
/// With `classes`, the dataset `labels` holds each row's number modulo that.
void write_points(const std::filesystem::path& path, const Source& source, const Storage& storage,
                  const Runtime& runtime, const Context& context = {}, Index classes = 0);

}  // namespace stot
