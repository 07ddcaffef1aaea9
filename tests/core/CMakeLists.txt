stot_add_tests(core stot::core)
