"""How `improved-margin` trains hidden units that are Adalines.

Each connection has a real *latent weight*, in which small updates add up. The forward pass uses
sparse integer weights that are rounded from the latent ones. For a sample within the margin:

1. With readout weights V, hidden unit j should move in the *direction*
   `d = sign(V[class, j] - V[rival, j])`. Deeper layers pass d down through their weights.
2. A hidden unit adapts only if its sum is within the *confidence* of zero. Such a unit is the
   cheapest to flip: this is Widrow's principle of minimal disturbance.
3. A unit that adapts takes the perceptron step `w += rate·d·x`. The inputs x are *centred*, which
   means that each one's mean is subtracted.

A hidden unit also keeps latent weights for some *candidate* inputs that it does not read, and swaps
one in when it outgrows the weakest connection.

recipe   Turns hyperparameters into layer sizes and allowed weights.
trainer  One network's weights, and what happens to them between rounds.
kernel   The compiled steps. `state` describes their arguments.
"""
