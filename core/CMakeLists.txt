stot_find_package(Eigen3 libeigen3-dev 3.4 NO_MODULE)
stot_find_package(Boost libboost-dev 1.74)
stot_find_package(TBB libtbb-dev)
stot_find_package(fmt libfmt-dev)
stot_find_module(libhwy libhwy-dev)
stot_find_module(libhwy-contrib libhwy-dev)
stot_find_module(libxxhash libxxhash-dev)

stot_add_library(core)
target_link_libraries(stot_core PUBLIC Eigen3::Eigen
                      PRIVATE Boost::boost TBB::tbb fmt::fmt PkgConfig::libhwy PkgConfig::libhwy-contrib PkgConfig::libxxhash
                              ${CMAKE_DL_LIBS})
target_compile_options(stot_core PRIVATE -fopenmp-simd)
target_compile_definitions(stot_core PRIVATE STOT_VERSION="${PROJECT_VERSION}")
add_subdirectory(cuda)

# Highway includes these files once per instruction set, so they cannot share a translation unit.
set_source_files_properties(src/cpu/kernels.cpp src/cpu/slope_kernel.cpp src/cpu/lowest_entry.cpp
                            PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
