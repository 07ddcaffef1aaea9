stot_find_package(GTest "libgtest-dev libgmock-dev")
stot_find_package(fmt libfmt-dev)
include(GoogleTest)

# The program <name>_tests, from the calling folder's sources. A test that takes more than a moment has
# "Slow" in its name, which keeps it out of the sanitizer run.
function(stot_add_tests name)
  file(GLOB sources CONFIGURE_DEPENDS *.cpp)
  add_executable(${name}_tests ${sources})
  stot_configure_target(${name}_tests)
  target_compile_options(${name}_tests PRIVATE -Og)
  target_include_directories(${name}_tests PRIVATE ${PROJECT_SOURCE_DIR}/tests)
  target_link_libraries(${name}_tests PRIVATE GTest::gmock GTest::gtest_main fmt::fmt ${ARGN})
  gtest_discover_tests(${name}_tests DISCOVERY_MODE PRE_TEST PROPERTIES TIMEOUT 300)
endfunction()

# One test for each test_*.py of the calling folder. They run build/stot and import build/python/stot.
function(stot_add_python_tests name)
  file(GLOB files CONFIGURE_DEPENDS test_*.py)
  foreach(file IN LISTS files)
    cmake_path(GET file STEM stem)
    add_test(NAME ${name}.Slow.${stem} COMMAND ${Python_EXECUTABLE} -m pytest --quiet -rs ${file})
    set_tests_properties(${name}.Slow.${stem} PROPERTIES
      ENVIRONMENT "STOT=$<TARGET_FILE:stot_cli>;PYTHONPATH=${PROJECT_BINARY_DIR}/python;PYTHONDONTWRITEBYTECODE="
      SKIP_RETURN_CODE 5 TIMEOUT 600)
  endforeach()
endfunction()

file(GLOB suites CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(suite IN LISTS suites)
  cmake_path(GET suite PARENT_PATH folder)
  add_subdirectory(${folder})
endforeach()
