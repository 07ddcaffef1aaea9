#pragma once

namespace stot {

/// Hands freed memory back to the system and forgets the peak so far, so that no run counts an earlier one's.
void restart_peak_memory();

/// The most that the whole process has held since then, in MiB. NaN if the system does not say.
double peak_memory();

}  // namespace stot
