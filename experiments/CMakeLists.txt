# stot::experiments
