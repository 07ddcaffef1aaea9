if(STOT_BUILD_PYTHON)
  stot_add_python_tests(Python)
endif()
