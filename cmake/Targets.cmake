# What every target of the project shares.

include(GNUInstallDirs)

# find_package, with the Debian package to install in the error.
macro(stot_find_package package debian_package)
  find_package(${package} ${ARGN} QUIET)
  if(NOT ${package}_FOUND)
    message(FATAL_ERROR "stot needs ${package}. On Debian or Ubuntu: apt-get install ${debian_package}")
  endif()
endmacro()

# The same for a library that ships only a pkg-config file. Defines PkgConfig::<module>.
macro(stot_find_module module debian_package)
  stot_find_package(PkgConfig pkg-config)
  pkg_check_modules(${module} QUIET IMPORTED_TARGET GLOBAL ${module})
  if(NOT ${module}_FOUND)
    message(FATAL_ERROR "stot needs ${module}. On Debian or Ubuntu: apt-get install ${debian_package}")
  endif()
endmacro()

function(stot_configure_target target)
  target_compile_features(${target} PUBLIC cxx_std_20)
  set_target_properties(${target} PROPERTIES CXX_EXTENSIONS OFF POSITION_INDEPENDENT_CODE ON)
  # Eigen's allocator otherwise depends on -march, so a caller could free our matrices in the wrong way.
  target_compile_definitions(${target} PUBLIC EIGEN_MAX_ALIGN_BYTES=64)
  # Indices are signed throughout, as in Eigen.
  target_compile_options(${target} PRIVATE -Wall -Wextra -Wshadow -Wno-sign-compare
                         -Wno-missing-field-initializers -fno-math-errno)
  if(STOT_WARNINGS_AS_ERRORS)
    target_compile_options(${target} PRIVATE -Werror)
  endif()
  if(STOT_SANITIZE)
    # ASan catches null pointers too, and checks that are calls compile faster than inline ones.
    target_compile_options(${target} PRIVATE -fsanitize=address,undefined -fno-sanitize=null,vptr
                           -fno-sanitize-recover=all --param=asan-instrumentation-with-call-threshold=0
                           -fno-omit-frame-pointer -Wno-maybe-uninitialized)
    target_link_options(${target} PUBLIC -fsanitize=address,undefined)
  endif()
endfunction()

# The library stot::<folder>: all of src/, with include/ as its only public headers.
function(stot_add_library folder)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/*.cpp)
  add_library(stot_${folder} STATIC ${sources})
  add_library(stot::${folder} ALIAS stot_${folder})
  target_include_directories(stot_${folder}
    PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>
           $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>
    PRIVATE src)
  stot_configure_target(stot_${folder})
endfunction()
