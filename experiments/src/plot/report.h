#pragma once

#include <string>
#include <vector>

#include "plot/findings.h"

namespace stot {

struct DrawnFigure {
  std::string name;
  std::string title;
  std::string caption;
  std::string svg;
};

/// One HTML page that needs no other file. `problems` are sentences about what failed or is missing.
std::string report_page(const Findings& findings, const std::vector<DrawnFigure>& figures,
                        const Words& problems);

/// Gathers a folder's runs, and writes its tables, figures and report. The summary names the report, and
/// its status tells whether all went well.
Summary publish(const Study& study, const ExperimentFolder& folder, const Context& context);

}  // namespace stot
