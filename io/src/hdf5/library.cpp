#include "hdf5/library.h"

#include <system_error>

#include "stot/core/error.h"

namespace stot::hdf5 {
namespace {

std::recursive_mutex& library_mutex() {
  static std::recursive_mutex mutex;
  return mutex;
}

/// HDF5 buries the system's words in a long line: "..., error message = 'No space left on device', ...".
std::string_view system_message_in(std::string_view description) {
  constexpr std::string_view kMarker = "error message = '";
  const size_t marker = description.find(kMarker);
  if (marker == std::string_view::npos) return description;
  description.remove_prefix(marker + kMarker.size());
  return description.substr(0, description.find('\''));
}

}  // namespace

Lock::Lock() : guard_(library_mutex()) {
  // The printer belongs to the thread, and to whoever else in this process uses HDF5.
  H5Eget_auto2(H5E_DEFAULT, &printer_, &printer_data_);
  H5Eset_auto2(H5E_DEFAULT, nullptr, nullptr);
}

Lock::~Lock() { H5Eset_auto2(H5E_DEFAULT, printer_, printer_data_); }

std::string last_error() {
  std::string cause;
  const auto keep_first = [](unsigned /*depth*/, const H5E_error2_t* error, void* text) -> herr_t {
    auto& kept = *static_cast<std::string*>(text);
    if (kept.empty() && error->desc != nullptr) kept = system_message_in(error->desc);
    return 0;
  };
  H5Ewalk2(H5E_DEFAULT, H5E_WALK_UPWARD, keep_first, &cause);
  H5Eclear2(H5E_DEFAULT);
  if (cause.starts_with("bad version number")) {
    cause += "; it is corrupt, or was written for a later HDF5 than " + std::to_string(H5_VERS_MAJOR) + "." +
             std::to_string(H5_VERS_MINOR) + ", as with h5py's libver='latest'";
  }
  return cause.empty() ? "HDF5 gives no cause" : cause;
}

void fail(std::string_view context) { throw InputError(std::string(context) + ": " + last_error()); }

Handle::~Handle() {
  if (!valid()) return;
  const Lock lock;
  H5Idec_ref(id_);
}

Handle open_file(const std::string& path) {
  const Lock lock;
  // With other than the default settings, HDF5 could not open the file again as a shard, and would read
  // zeros.
  Handle file(H5Fopen(path.c_str(), H5F_ACC_RDONLY, H5P_DEFAULT));
  if (file.valid()) return file;
  const std::string cause = last_error();
  if (cause == std::generic_category().message(EWOULDBLOCK)) {
    throw InputError(
        path +
        ": another process has it open for writing; close it there, or set HDF5_USE_FILE_LOCKING=FALSE");
  }
  throw InputError(path + ": cannot be opened as HDF5: " + cause);
}

}  // namespace stot::hdf5
