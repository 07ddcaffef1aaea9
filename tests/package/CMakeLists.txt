if(NOT STOT_SANITIZE)
  add_test(NAME Package.SlowAnotherProjectBuildsAgainstTheInstalledLibrary
           COMMAND ${CMAKE_COMMAND} -DSTOT_BUILD=${PROJECT_BINARY_DIR} -DEXAMPLE=${PROJECT_SOURCE_DIR}/examples/cpp
                   -DWORK=${CMAKE_CURRENT_BINARY_DIR}/work -DCOMPILER=${CMAKE_CXX_COMPILER}
                   -DGENERATOR=${CMAKE_GENERATOR} -P ${CMAKE_CURRENT_SOURCE_DIR}/use_package.cmake)
endif()
