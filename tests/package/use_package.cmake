# Installs stot into an empty prefix, then builds and runs the C++ example against it.

function(run)
  execute_process(COMMAND ${ARGN} WORKING_DIRECTORY ${WORK} COMMAND_ERROR_IS_FATAL ANY)
endfunction()

file(REMOVE_RECURSE ${WORK})
file(MAKE_DIRECTORY ${WORK})
run(${CMAKE_COMMAND} --install ${STOT_BUILD} --prefix ${WORK}/prefix)

file(GLOB_RECURSE headers ${WORK}/prefix/include/*.h)
foreach(header IN LISTS headers)
  file(STRINGS ${header} includes REGEX "^#include")
  list(FILTER includes EXCLUDE REGEX "<[a-z_]+>|<Eigen/|\"stot/")
  if(includes)
    message(FATAL_ERROR "${header} exposes a dependency: ${includes}")
  endif()
endforeach()

# The caller's instruction set differs from the library's, as it often does.
run(${CMAKE_COMMAND} -S ${EXAMPLE} -B example -G ${GENERATOR} -DCMAKE_CXX_COMPILER=${COMPILER}
    -DCMAKE_PREFIX_PATH=${WORK}/prefix -DCMAKE_CXX_FLAGS=-march=native)
run(${CMAKE_COMMAND} --build example)
run(${WORK}/example/own_source_and_cost)
run(${WORK}/prefix/bin/stot inspect circles.h5:target/points)
file(REMOVE_RECURSE ${WORK})
