stot_find_package(HDF5 libhdf5-dev COMPONENTS C)

stot_add_tests(io stot::io HDF5::HDF5)
# The parsers and the chunk cache are tested directly too.
target_include_directories(io_tests PRIVATE ${PROJECT_SOURCE_DIR}/io/src)
if(Python_EXECUTABLE)
  stot_add_python_tests(Formats)
endif()
