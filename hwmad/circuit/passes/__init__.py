"""The planner's passes, which `circuit/plan.py` runs."""
