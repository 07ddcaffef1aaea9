stot_add_tests(solvers stot::solvers)
