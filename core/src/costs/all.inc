// Every built-in cost. A back end includes this file inside a namespace of its own that defines, for
// its number type V, the operators + - * and mul_add, absolute, smaller, root, arcsine, to_power and
// constant. So each formula is written once, and compiled for each instruction set. Being constexpr
// makes add() and finish() callable on a GPU.

#include "costs/cityblock.inc"
#include "costs/cosine.inc"
#include "costs/dot.inc"
#include "costs/euclidean.inc"
#include "costs/haversine.inc"
#include "costs/minkowski.inc"
#include "costs/sqeuclidean.inc"

// The first is the default.
using Formulas = FormulaList<SquaredEuclidean, Euclidean, Cityblock, Cosine, Dot, Haversine, Minkowski>;
