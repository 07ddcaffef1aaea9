if(Python_EXECUTABLE)
  stot_add_python_tests(Cli)
endif()
