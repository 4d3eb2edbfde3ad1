"""Data for scanning models: recordings, and windows that are cut already.

`recordings` and `arrays` read either kind into a `stream.Stream`. `dataset` cuts that into windows
to train on and windows to hold out, and `hwmad.model.streams` into those that a core would see.
"""
