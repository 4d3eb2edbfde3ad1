"""The default rule, `improved-margin`, and the search for the best network within a budget.

The rule
--------
A network reads *signals* of ±1. The first layer's signals come from *cuts*, which compare a field
of the input with a constant. Each hidden *unit* reads a few signals and gives one. The last layer,
the *readout*, has a sum for each class, and the largest sum wins.

Small updates add up in real *latent* values, from which the network that runs is rounded. So the
network that is trained is the one that is built. A *step* rounds afresh, and then shows a batch of
samples. A sample whose class leads its best *rival* by the *margin* changes nothing. For any other,
the sum of its class should rise and that of the rival should fall, and the units take a perceptron
step that way. The units are of one of two kinds, each with a package that says how it learns:
`adalines` and `tables`.

A *round* is a series of steps. Training starts with too many units and cuts, and prunes some
between rounds. A *run* is the 12 to 60 rounds that train one network.

The search
----------
Short runs, called *trials*, are scored on validation rows in order to choose the kind of unit
and the other hyperparameters. A long run with the winning ones then trains the final network on
all the rows.

The modules, from the top down
------------------------------
search           Chooses the hyperparameters, and trains the final network.
problem          What it needs to know of a task. `rows` is that for a table.
hyperparameters  The values that the search starts from, and those that it tries.
folds            The rows that trials learn from, and those that score them.
run              One run: its length, when it ends, and how it meets the budget of cells.
trainer          What a run needs of either kind of network, and the pruning that both share.
batch            The compiled code that both share. `kernel_types` describes its arguments.
training_set     A table's training set.
loss             The loss by which networks are compared.
samples          The training rows in the form that the kernels read.
views            The distorted copies of an image.
cuts             The candidate cuts, among which training chooses.
options          The rule's entry in the table of rules.
"""
