option(STOT_BUILD_FUZZERS "Build the libFuzzer targets (needs Clang)" OFF)
if(NOT STOT_BUILD_FUZZERS)
  return()
endif()

stot_find_package(Eigen3 libeigen3-dev 3.4 NO_MODULE)
stot_find_package(TBB libtbb-dev)
stot_find_package(FastFloat libfast-float-dev)

# Only the parsers and what they stand on, which leaves HDF5 and the kernels out of the instrumented build.
set(io ${PROJECT_SOURCE_DIR}/io/src)
set(core ${PROJECT_SOURCE_DIR}/core)
file(GLOB parsers CONFIGURE_DEPENDS ${io}/storage/*.cpp ${io}/tables/*.cpp ${io}/text/*.cpp)
add_library(fuzzed_parsers STATIC ${parsers} ${io}/hdf5/filters.cpp ${io}/formats/delimited.cpp
            ${io}/formats/word_vectors.cpp ${io}/formats/npy.cpp ${io}/formats/idx.cpp
            ${io}/write/checkpoint_file.cpp ${io}/write/output_file.cpp ${core}/src/memory.cpp
            ${core}/src/runtime.cpp)
stot_configure_target(fuzzed_parsers)
target_include_directories(fuzzed_parsers PUBLIC ${io} ${io}/../include ${core}/include)
target_compile_definitions(fuzzed_parsers PRIVATE STOT_VERSION="${PROJECT_VERSION}" PUBLIC _GLIBCXX_ASSERTIONS)
target_compile_options(fuzzed_parsers PUBLIC -O1 -g1 -fsanitize=fuzzer-no-link,address,undefined
                       -fno-sanitize-recover=all)
target_link_options(fuzzed_parsers PUBLIC -fsanitize=fuzzer,address,undefined)
target_link_libraries(fuzzed_parsers PUBLIC fmt::fmt Eigen3::Eigen
                      PRIVATE TBB::tbb FastFloat::fast_float PkgConfig::libdeflate PkgConfig::libzstd
                              PkgConfig::liblz4 PkgConfig::liblzf PkgConfig::blosc)

add_custom_target(fuzzers)
file(GLOB fuzzers CONFIGURE_DEPENDS *_fuzzer.cpp)
foreach(source IN LISTS fuzzers)
  cmake_path(GET source STEM fuzzer)
  add_executable(${fuzzer} ${source})
  stot_configure_target(${fuzzer})
  target_link_libraries(${fuzzer} PRIVATE fuzzed_parsers)
  add_dependencies(fuzzers ${fuzzer})
endforeach()
