# stot::stot, the library for other projects. It is one shared library, so that its users need only Eigen.

include(CMakePackageConfigHelpers)
stot_find_package(Eigen3 libeigen3-dev 3.4 NO_MODULE)

add_library(stot_shared SHARED)
add_library(stot::stot ALIAS stot_shared)
stot_configure_target(stot_shared)
foreach(folder core solvers io experiments)
  target_sources(stot_shared PRIVATE $<TARGET_OBJECTS:stot_${folder}>)
  target_include_directories(stot_shared INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/${folder}/include>)
  install(DIRECTORY ${folder}/include/ TYPE INCLUDE)
endforeach()
target_link_libraries(stot_shared PUBLIC Eigen3::Eigen PRIVATE stot::experiments)
# The library keeps to its own copies of inline functions, which a caller may compile for another CPU.
target_link_options(stot_shared PRIVATE LINKER:-Bsymbolic-functions)
set_target_properties(stot_shared PROPERTIES OUTPUT_NAME stot EXPORT_NAME stot LINKER_LANGUAGE CXX
                      VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})

if(TARGET stot_mpi)
  add_dependencies(stot_shared stot_mpi)
  set_target_properties(stot_shared PROPERTIES BUILD_RPATH $ORIGIN INSTALL_RPATH $ORIGIN)
endif()

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/stot)
install(TARGETS stot_shared EXPORT stot-targets INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(TARGETS stot_cli)
install(EXPORT stot-targets NAMESPACE stot:: DESTINATION ${package_folder})
write_basic_package_version_file(stot-config-version.cmake COMPATIBILITY SameMinorVersion)
install(FILES cmake/stot-config.cmake ${PROJECT_BINARY_DIR}/stot-config-version.cmake
        DESTINATION ${package_folder})
install(DIRECTORY experiments/configs DESTINATION ${CMAKE_INSTALL_DATADIR}/stot)
