stot_find_package(fmt libfmt-dev)
stot_find_package(nlohmann_json nlohmann-json3-dev)
stot_find_package(tomlplusplus libtomlplusplus-dev)

stot_add_library(experiments)
target_link_libraries(stot_experiments PUBLIC stot::solvers stot::io
                      PRIVATE fmt::fmt nlohmann_json::nlohmann_json tomlplusplus::tomlplusplus)

if(STOT_BUILD_BENCHMARKS AND EXISTS ${CMAKE_CURRENT_SOURCE_DIR}/benchmarks/CMakeLists.txt)
  add_subdirectory(benchmarks)
endif()
