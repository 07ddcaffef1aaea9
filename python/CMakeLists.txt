stot_find_package(Python python3-dev 3.10 COMPONENTS Interpreter Development.Module)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
                OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
find_package(nanobind CONFIG QUIET)
if(NOT nanobind_FOUND)
  message(FATAL_ERROR "stot's Python package needs nanobind: ${Python_EXECUTABLE} -m pip install nanobind")
endif()

file(GLOB sources CONFIGURE_DEPENDS src/*.cpp)
nanobind_add_module(stot_python NB_STATIC NOMINSIZE NOSTRIP NB_SUPPRESS_WARNINGS ${sources})
stot_configure_target(stot_python)
target_link_libraries(stot_python PRIVATE stot::experiments)
# Keeps the engine's symbols apart from those of other extensions in the process.
target_link_options(stot_python PRIVATE LINKER:--exclude-libs,ALL)
set_target_properties(nanobind-static PROPERTIES UNITY_BUILD OFF EXPORT_COMPILE_COMMANDS OFF)

# The build tree holds an importable package, for the tests: PYTHONPATH=build/python.
set(package ${CMAKE_CURRENT_BINARY_DIR}/stot)
set_target_properties(stot_python PROPERTIES OUTPUT_NAME _core LIBRARY_OUTPUT_DIRECTORY ${package})
file(GLOB modules CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/stot stot/*.py stot/*.pyi stot/py.typed)
file(MAKE_DIRECTORY ${package})
foreach(module IN LISTS modules)
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/stot/${module} ${package}/${module} SYMBOLIC)
endforeach()
file(CREATE_LINK ${PROJECT_SOURCE_DIR}/experiments/configs ${package}/configs SYMBOLIC)

if(SKBUILD)
  install(TARGETS stot_python LIBRARY DESTINATION stot)
  install(TARGETS stot_cli RUNTIME DESTINATION ${SKBUILD_SCRIPTS_DIR})
  install(DIRECTORY ${PROJECT_SOURCE_DIR}/experiments/configs DESTINATION stot)
endif()
