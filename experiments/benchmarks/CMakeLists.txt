stot_find_package(benchmark libbenchmark-dev)
stot_find_package(fmt libfmt-dev)
stot_find_package(HDF5 libhdf5-dev COMPONENTS C)
stot_find_module(openblas libopenblas-dev)

# Each NAME_benchmark.cpp becomes the program NAME_benchmark in the build folder.
file(GLOB benchmarks CONFIGURE_DEPENDS *_benchmark.cpp)
foreach(source IN LISTS benchmarks)
  cmake_path(GET source STEM name)
  add_executable(${name} ${source})
  stot_configure_target(${name})
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
  target_link_libraries(${name} PRIVATE stot::core benchmark::benchmark fmt::fmt)
endforeach()

target_link_libraries(kernel_benchmark PRIVATE PkgConfig::openblas)
if(TARGET reader_benchmark)
  target_link_libraries(reader_benchmark PRIVATE stot::io hdf5::hdf5)
endif()
