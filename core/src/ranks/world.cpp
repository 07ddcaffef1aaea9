// Joins the processes that a launcher started. MPI is in a module, so that a plain run never loads it.

#include <dlfcn.h>
#include <fmt/format.h>

#include <cstdlib>

#include "stot/core/communicator.h"
#include "stot/core/error.h"
#include "stot/core/network.h"

namespace stot {
namespace {

bool is_above_one(const char* variable) {
  const char* value = std::getenv(variable);
  return value != nullptr && std::atoi(value) > 1;
}

/// Without PMIx, the tasks of srun are separate programs.
bool launched_with_others() {
  return is_above_one("OMPI_COMM_WORLD_SIZE") ||
         (std::getenv("OMPI_COMM_WORLD_SIZE") == nullptr && std::getenv("PMIX_RANK") != nullptr &&
          is_above_one("SLURM_STEP_NUM_TASKS"));
}

std::unique_ptr<Network> load_mpi() {
  // Open MPI's own plug-ins need its symbols to be global.
  void* module = dlopen("libstot_mpi.so", RTLD_NOW | RTLD_GLOBAL);
  void* connect = module != nullptr ? dlsym(module, "stot_connect_mpi") : nullptr;
  if (connect == nullptr) {
    throw InputError(fmt::format(
        "this stot has no MPI ({}); start it without mpirun, or build it with libopenmpi-dev installed",
        dlerror()));
  }
  return std::unique_ptr<Network>(reinterpret_cast<Network* (*)()>(connect)());
}

}  // namespace

Communicator& Communicator::world() {
  static Communicator launched(launched_with_others() ? load_mpi() : nullptr);
  return launched;
}

}  // namespace stot
