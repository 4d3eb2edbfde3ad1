"""The default rule, `improved-margin`, and the search for the best network within a budget.

The rule
--------
A network reads *signals* of ±1. The first layer's signals come from *cuts*, which compare a field
of the input with a constant. Each hidden *unit* gives the sign of a weighted sum of a few signals.
The last layer, the *readout*, has a sum for each class, and the largest sum wins.

Each connection has a real *latent weight*, in which small updates add up. The forward pass uses
sparse integer weights that are rounded from the latent ones, so the network that is trained is
the one that is built. A *step* rounds the weights afresh, and then shows a batch of samples:

1. A sample whose class leads its best rival by the *margin* changes nothing.
2. For any other sample, the sum of its class should rise and that of the rival should fall. With
   readout weights V, hidden unit j should therefore move in the *direction*
   `d = sign(V[class, j] - V[rival, j])`. Deeper layers pass d down through their weights.
3. A hidden unit adapts only if its sum is within a *window* around zero. Such a unit is the
   cheapest to flip: this is Widrow's principle of minimal disturbance.
4. A unit that adapts takes the perceptron step `w += rate·d·x`. The inputs x are *centred*, which
   means that each one's mean is subtracted.

The structure is learned too. A hidden unit keeps latent weights for some *candidate* inputs that
it does not read, and swaps one in when it outgrows the weakest connection. A *round* is a series
of steps. Training starts with too many units and cuts, and prunes some between rounds. A *run* is
the 12 to 60 rounds that train one network.

The search
----------
Short runs, called *trials*, are scored on validation rows in order to choose the hyperparameters.
A long run with the winning ones then trains the final network on all the rows.

The modules, from the top down
------------------------------
search           Chooses the hyperparameters, and trains the final network.
hyperparameters  The values that the search starts from, and those that it tries.
recipe           Turns hyperparameters into layer sizes and allowed weights.
run              One run: its length, when it ends, and how it meets the budget of cells.
trainer          One network's weights, and what happens to them between rounds.
kernel           The compiled steps. `kernel_types` describes their arguments.
training_set     The training set, and the loss by which networks are compared.
samples          The training rows in the form that the kernel reads.
cuts             The candidate cuts, among which training chooses.
options          The rule's entry in the table of rules.
"""
