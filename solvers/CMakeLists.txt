stot_find_package(fmt libfmt-dev)

stot_add_library(solvers)
target_link_libraries(stot_solvers PUBLIC stot::core PRIVATE fmt::fmt)
# In a unity build GCC takes each source for a header, and objects to its anonymous types.
target_compile_options(stot_solvers PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>)
