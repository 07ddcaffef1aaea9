"""Gives one photograph the colours of another.

    python colour_transfer.py [IMAGE PALETTE_IMAGE]

Without arguments it uses scikit-learn's two sample photographs. It writes recoloured.png.
"""

import sys

import numpy as np
import stot
from PIL import Image

if len(sys.argv) == 3:
    image, palette = (np.asarray(Image.open(path).convert("RGB")) for path in sys.argv[1:])
else:
    from sklearn.datasets import load_sample_images

    image, palette = load_sample_images().images

pixels, colours = image.reshape(-1, 3), palette.reshape(-1, 3)
random = np.random.default_rng(0)
source, target = random.choice(pixels, 4000), random.choice(colours, 2000)

# Solve between samples, then move every pixel: a result maps rows that it has not seen.
result = stot.solve(source, target, epsilon=200)
moved = result.map(pixels)
Image.fromarray(moved.round().astype(np.uint8).reshape(image.shape)).save("recoloured.png")

print(f"Distance to the palette before: {stot.distance(source, target, kind='sliced'):.1f}")
print(f"Distance to the palette after: {stot.distance(moved[::67], target, kind='sliced'):.1f}")
