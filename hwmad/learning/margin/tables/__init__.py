"""How `improved-margin` trains hidden units that are whole lookup tables.

A *table unit* reads k signals on its *pins*, where k is the number of inputs of the family's LUT.
Together they are an *address*. The unit has a real *latent entry* for each of the 2**k addresses,
and gives 1 where the addressed entry is at least zero. Each unit belongs to one class, and a
class's sum is a bias plus the number of its units that give 1.

For a sample within the margin, the addressed entry moves up in each unit of the sample's class, and
down in each unit of its rival. That is the perceptron step for an Adaline whose inputs are the
address in one-hot form.

recipe   Turns hyperparameters into a number of units.
trainer  Trains them on the rows of a table.
units    Their state, and what happens to them between the kernel's steps.
kernel   The compiled steps.
wiring   Learns which signal each pin reads.
cover    Writes the tables as Adalines, so that the saved model is an ordinary Madaline.
words    Packs tables and samples into machine words.
"""
