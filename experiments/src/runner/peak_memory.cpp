#include "runner/peak_memory.h"

#include <malloc.h>

#include <cmath>
#include <fstream>
#include <string>

namespace stot {

void restart_peak_memory() {
  malloc_trim(0);
  // proc(5): this resets VmHWM to the present resident size.
  std::ofstream("/proc/self/clear_refs") << 5;
}

double peak_memory() {
  std::ifstream status("/proc/self/status");
  for (std::string word; status >> word && word != "VmHWM:";) {
  }
  double kibibytes = 0;
  return status >> kibibytes ? kibibytes / 1024 : std::nan("");
}

}  // namespace stot
