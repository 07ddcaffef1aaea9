# stot::io
