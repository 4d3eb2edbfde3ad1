"""How `improved-margin` trains a network that slides along a stream.

The units are the table units of `margin.tables`, and their signals are the *taps* of a delay line.
A class's *total* is the sum of its units' outputs over every position of the window. The step is
the same too: if a window's class does not lead its rival by the margin, then each entry moves once
for every position that addressed it, up in that class's units and down in the rival's. The search
and its runs are those of `margin`.

fit         From labelled windows to a model. It is what the search needs to know of the task.
space       The values that the search starts from, and those that it tries.
candidates  The cuts and the taps among which training chooses.
prices      What those cost.
streams     The windows in the form that the kernel reads.
trainer     One network, and what happens to it between the kernel's steps.
kernel      The compiled steps.
"""
