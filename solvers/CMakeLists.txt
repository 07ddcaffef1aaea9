stot_find_package(fmt libfmt-dev)

stot_add_library(solvers)
target_link_libraries(stot_solvers PUBLIC stot::core PRIVATE fmt::fmt)
