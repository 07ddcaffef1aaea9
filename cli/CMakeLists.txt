stot_find_package(CLI11 libcli11-dev)
stot_find_package(fmt libfmt-dev)

file(GLOB sources CONFIGURE_DEPENDS src/*.cpp)
add_executable(stot_cli ${sources})
stot_configure_target(stot_cli)
target_link_libraries(stot_cli PRIVATE stot::experiments CLI11::CLI11 fmt::fmt)
set_target_properties(stot_cli PROPERTIES OUTPUT_NAME stot RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

if(TARGET stot_mpi)
  add_dependencies(stot_cli stot_mpi)
  set_target_properties(stot_cli PROPERTIES BUILD_RPATH $ORIGIN INSTALL_RPATH $ORIGIN/../${CMAKE_INSTALL_LIBDIR})
endif()
