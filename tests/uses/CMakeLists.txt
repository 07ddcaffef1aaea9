stot_add_tests(uses stot::solvers)
if(Python_EXECUTABLE)
  stot_add_python_tests(Uses)
endif()
