"""The Madaline family of learning rules: `table.py` lists them, and each has a module.

The modules share the notation of docs/rules.md:

    x   a unit's inputs, each ±1, ending in the constant 1 that the bias multiplies
    n   |x|², which is the number of those inputs
    w   the unit's weights, with the bias last
    s   its sum, w·x. The size of the sum, |s|, is the unit's *confidence*
    y   its output: +1 if s >= 0, and -1 otherwise
    d   the output that is wanted of it, ±1

An *epoch* is one pass over the samples. With analog inputs, the first layer's x are real numbers.
"""
