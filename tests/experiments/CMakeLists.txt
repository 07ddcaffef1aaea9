stot_add_tests(experiments stot::experiments)
target_include_directories(experiments_tests PRIVATE ${PROJECT_SOURCE_DIR}/experiments/src)

if(Python_EXECUTABLE)
  stot_add_python_tests(Experiments)
endif()
