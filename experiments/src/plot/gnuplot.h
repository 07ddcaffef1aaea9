#pragma once

#include <filesystem>
#include <stdexcept>
#include <string>

#include "plot/chart.h"

namespace stot {

/// The message says what to install.
class GnuplotMissing : public std::runtime_error {
 public:
  GnuplotMissing();
};

/// Writes `name`.gp, and has gnuplot make `name`.svg and `name`.png from it.
void render_chart(const Chart& chart, const std::filesystem::path& folder, const std::string& name);

}  // namespace stot
