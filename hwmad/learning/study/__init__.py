"""A test of the thesis's claim that the improved rule beats Madaline Rule II with Mays's updates.

`subjects.py` has the problems, and `runs.py` trains on one of them from many seeds. `design.py`
decides what is run, `estimates.py` has the statistics, and `results.py` what comes out.
docs/study.md describes the method.
"""
