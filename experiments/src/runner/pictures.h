#pragma once

#include "runner/folder.h"
#include "stot/experiments/solve_options.h"

namespace stot {

/// The array "plan": the mean mass in at most 256 x 256 blocks. Points on a line are sorted, and others
/// stay in their order.
void picture_plan(const Solution& solution, const Runtime& runtime, Arrays& arrays);

/// For points in the plane: the rasters "cells" and "transform", their "frame" (the lowest and the highest
/// corner) and the target's "sites".
void picture_plane(const Solution& solution, const Runtime& runtime, Arrays& arrays);

constexpr std::string_view kCloudPrefix = "cloud-";

/// The array kCloudPrefix + `name`: the first two coordinates of some typical rows.
void picture_cloud(const std::string& name, const SourcePtr& cloud, const Runtime& runtime, Arrays& arrays);

}  // namespace stot
