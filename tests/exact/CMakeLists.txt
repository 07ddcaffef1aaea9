stot_find_module(lemon liblemon-dev)

stot_add_tests(exact stot::solvers PkgConfig::lemon)
