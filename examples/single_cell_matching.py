"""Matches cells measured on one day with their likely descendants on the next.

The cells are simulated, so that their true lineages are known, and saved in AnnData's layout. The call to
`stot.solve` works as it is on a real .h5ad file with a `day` column.
"""

import h5py
import numpy as np
import stot

LINEAGES, CELLS, COMPONENTS = 5, 2000, 20

# Every lineage drifts overnight, further than the lineages lie apart.
random = np.random.default_rng(0)
centres = 2 * random.normal(size=(LINEAGES, COMPONENTS))
lineage = np.arange(2 * CELLS) % LINEAGES
day = np.repeat([0, 1], CELLS)
cells = (
    centres[lineage] + np.outer(day, centres[1] - centres[0]) + random.normal(size=(2 * CELLS, COMPONENTS))
)
with h5py.File("cells.h5ad", "w") as file:
    file["obsm/X_pca"] = cells
    file["obs/day"] = day

# Cells divide and die, so the early day's marginal is only a penalty.
result = stot.solve(
    "cells.h5ad:obsm/X_pca",
    "cells.h5ad:obsm/X_pca",
    source_where="day=0",
    target_where="day=1",
    epsilon=2,
    unbalanced=(1000, np.inf),
)
descendants = result.plan(top_k=10)

early, late = lineage[:CELLS], lineage[CELLS:]
fates = descendants @ np.eye(LINEAGES)[late]
nearest = (2 * cells[:CELLS] @ cells[CELLS:].T - (cells[CELLS:] ** 2).sum(axis=1)).argmax(axis=1)
print(f"Right lineage by nearest neighbour: {100 * np.mean(late[nearest] == early):.1f}%")
print(f"Right lineage by transport: {100 * np.mean(fates.argmax(axis=1) == early):.1f}%")
