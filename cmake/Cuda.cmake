# The CUDA back end, which needs an nvcc that knows C++20 and Hopper.

option(STOT_WITH_CUDA "Build the experimental CUDA back end" OFF)
if(STOT_WITH_CUDA)
  find_program(STOT_NVCC nvcc HINTS ENV CUDA_PATH /usr/local/cuda PATH_SUFFIXES bin)
  if(NOT CMAKE_CUDA_COMPILER AND STOT_NVCC)
    set(CMAKE_CUDA_COMPILER ${STOT_NVCC})
    set(CMAKE_CUDA_HOST_COMPILER ${CMAKE_CXX_COMPILER})
  endif()
  enable_language(CUDA)
endif()
