# The kernels are a library of their own, because nvcc takes other flags. The rest joins stot_core.

if(NOT STOT_WITH_CUDA)
  target_sources(stot_core PRIVATE absent.cpp)
  return()
endif()

set(STOT_CUDA_CODE "sm_90,compute_75" CACHE STRING
    "Machine code for these cards; with compute_75, the driver compiles it for any other on first use")
find_package(CUDAToolkit REQUIRED)

file(GLOB kernels CONFIGURE_DEPENDS *.cu)
add_library(stot_kernels STATIC ${kernels})
target_include_directories(stot_kernels PRIVATE ../include ../src)
set_target_properties(stot_kernels PROPERTIES POSITION_INDEPENDENT_CODE ON UNITY_BUILD OFF
                      CUDA_ARCHITECTURES OFF CUDA_RUNTIME_LIBRARY None)
target_compile_options(stot_kernels PRIVATE -std=c++20 --expt-relaxed-constexpr
                       $<$<BOOL:${STOT_WARNINGS_AS_ERRORS}>:--Werror=all-warnings>)
set_source_files_properties(${kernels} PROPERTIES
                            COMPILE_OPTIONS "--gpu-architecture=compute_75;--gpu-code=${STOT_CUDA_CODE}")
set_source_files_properties(${CMAKE_CURRENT_SOURCE_DIR}/tensor_tiles.cu PROPERTIES
                            COMPILE_OPTIONS "--gpu-architecture=compute_90a;--gpu-code=sm_90a")
# The static runtime looks for the driver on first use, so the program starts on any machine.
target_link_libraries(stot_kernels PUBLIC CUDA::cudart_static)

file(GLOB host_sources CONFIGURE_DEPENDS *.cpp)
list(FILTER host_sources EXCLUDE REGEX "/absent\\.cpp$")
target_sources(stot_core PRIVATE ${host_sources})
target_link_libraries(stot_core PRIVATE stot_kernels)
