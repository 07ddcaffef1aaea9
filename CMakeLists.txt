cmake_minimum_required(VERSION 3.22)
project(stot VERSION 0.1.0 LANGUAGES C CXX
        DESCRIPTION "Optimal transport at a scale where the cost matrix cannot exist")

option(STOT_BUILD_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(STOT_BUILD_BENCHMARKS "Build the Google Benchmark programs" ${PROJECT_IS_TOP_LEVEL})
option(STOT_BUILD_PYTHON "Build the Python package for Python_EXECUTABLE" OFF)
option(STOT_WARNINGS_AS_ERRORS "Treat compiler warnings as errors" OFF)
option(STOT_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()

include(cmake/Targets.cmake)
include(cmake/Cuda.cmake)

add_subdirectory(core)
add_subdirectory(core/mpi)
add_subdirectory(solvers)
add_subdirectory(io)
add_subdirectory(experiments)
add_subdirectory(cli)

if(STOT_BUILD_PYTHON)
  add_subdirectory(python)
endif()
if(NOT SKBUILD)
  include(cmake/Package.cmake)
endif()

if(STOT_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
