# stot::cli
