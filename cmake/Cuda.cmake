# STOT_WITH_CUDA: on by itself where there is an nvcc that knows C++20 and Hopper.

find_program(STOT_NVCC nvcc HINTS ENV CUDA_PATH /usr/local/cuda PATH_SUFFIXES bin)
if(NOT DEFINED STOT_WITH_CUDA AND STOT_NVCC)
  # It also fails if nvcc does not support the host's compiler.
  execute_process(COMMAND ${STOT_NVCC} -ccbin=${CMAKE_CXX_COMPILER} -std=c++20 -arch=compute_90a -E -x cu /dev/null
                  RESULT_VARIABLE stot_nvcc_status OUTPUT_QUIET ERROR_QUIET)
  string(COMPARE EQUAL "${stot_nvcc_status}" 0 stot_nvcc_works)
endif()
option(STOT_WITH_CUDA "Build the CUDA back end" ${stot_nvcc_works})

if(STOT_WITH_CUDA)
  if(NOT CMAKE_CUDA_COMPILER AND STOT_NVCC)
    set(CMAKE_CUDA_COMPILER ${STOT_NVCC})
    set(CMAKE_CUDA_HOST_COMPILER ${CMAKE_CXX_COMPILER})
  endif()
  enable_language(CUDA)
endif()
