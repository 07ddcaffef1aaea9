stot_add_tests(commands stot::experiments)
