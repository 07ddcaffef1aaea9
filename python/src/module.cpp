#include <cstring>

#include "bindings.h"
#include "stot/core/error.h"

namespace stot::python {
namespace {

/// A message may quote bytes of a file that are not UTF-8.
void translate_input_error(const std::exception_ptr& thrown, void* /*payload*/) {
  try {
    std::rethrow_exception(thrown);
  } catch (const InputError& error) {
    const auto length = Py_ssize_t(std::strlen(error.what()));
    PyErr_SetObject(PyExc_ValueError, nb::steal(PyUnicode_DecodeUTF8(error.what(), length, "replace")).ptr());
  }
}

}  // namespace
}  // namespace stot::python

NB_MODULE(_core, module) {
  // A traceback that is still held at exit keeps its inputs alive, which is nothing to warn users of.
  nanobind::set_leak_warnings(false);
  nanobind::register_exception_translator(stot::python::translate_input_error);
  module.attr("version") = std::string(stot::version());
  stot::python::bind_rows(module);
  stot::python::bind_commands(module);
  stot::python::bind_solution(module);
}
