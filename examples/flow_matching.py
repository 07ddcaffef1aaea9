"""Pairs noise with data for flow matching.

One solve from endless Gaussian noise to the whole data set replaces a transport per minibatch. Each fresh
noise sample then finds its data point by one lookup, and all data points are used equally often.
"""

import numpy as np
import stot

data = stot.generate(kind="mixture", rows=1000, dimension=4, spread=3, scale=0.3, mean=-1.5).points
result = stot.solve("@gaussian", data)

random = np.random.default_rng(0)
noise = random.normal(size=(4096, data.shape[1]))
paired = data[result.assign(noise)]

# What a network is trained on: at the point `position` and the time `t`, predict `velocity`.
t = random.random((len(noise), 1))
position, velocity = (1 - t) * noise + t * paired, paired - noise

independent = random.choice(data, len(noise)) - noise
print(f"Mean squared path length with random pairs: {(independent**2).sum(axis=1).mean():.2f}")
print(f"Mean squared path length with transport: {(velocity**2).sum(axis=1).mean():.2f}")
