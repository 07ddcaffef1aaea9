#pragma once

#include <stdexcept>

namespace stot {

/// The data or the request is at fault. The message names the file, the row or key, and the cause.
class InputError : public std::invalid_argument {
 public:
  using std::invalid_argument::invalid_argument;
};

/// The caller raised Runtime::cancel.
class Interrupted : public std::runtime_error {
 public:
  Interrupted() : std::runtime_error("interrupted") {}
};

}  // namespace stot
