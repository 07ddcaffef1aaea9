#pragma once

#include <hdf5.h>

#include <mutex>
#include <string>
#include <string_view>
#include <utility>

namespace stot::hdf5 {

/// Must be held around every call into HDF5. It may be taken again by the thread that holds it, and it
/// keeps HDF5 from printing its error stack. Never start parallel work under it.
class Lock {
 public:
  Lock();
  Lock(const Lock&) = delete;
  Lock& operator=(const Lock&) = delete;
  ~Lock();

 private:
  std::lock_guard<std::recursive_mutex> guard_;
  H5E_auto2_t printer_ = nullptr;
  void* printer_data_ = nullptr;
};

/// The innermost cause on HDF5's error stack, such as "No space left on device". Clears the stack.
std::string last_error();

/// Throws an InputError "<context>: <last_error()>".
[[noreturn]] void fail(std::string_view context);

/// Passes on what an HDF5 call returned, unless that reports a failure.
template <typename Status>
Status check(Status status, std::string_view context) {
  if (status < 0) fail(context);
  return status;
}

/// Owns an identifier of any kind. Releasing it takes the Lock.
class Handle {
 public:
  Handle() = default;
  /// An identifier that reports a failure makes an empty handle.
  explicit Handle(hid_t id) : id_(id) {}
  /// An identifier that reports a failure is thrown, as by check().
  Handle(hid_t id, std::string_view context) : id_(check(id, context)) {}
  Handle(Handle&& other) noexcept : id_(std::exchange(other.id_, H5I_INVALID_HID)) {}
  Handle& operator=(Handle&& other) noexcept {
    std::swap(id_, other.id_);
    return *this;
  }
  ~Handle();

  operator hid_t() const { return id_; }
  bool valid() const { return id_ >= 0; }
  /// For a caller that closes the identifier itself, to learn whether that worked.
  hid_t release() { return std::exchange(id_, H5I_INVALID_HID); }

 private:
  hid_t id_ = H5I_INVALID_HID;
};

/// Opens a file for reading, which other readers may share.
Handle open_file(const std::string& path);

}  // namespace stot::hdf5
