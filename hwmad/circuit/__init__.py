"""Plan a model's logic as plain data, and check that the plan computes the model.

`plan` runs the `passes` and returns a `Circuit`, with a certificate of local facts. `certificate`
checks those facts against the model. Its verdict depends on `claims` and `sum_checker`, but on no
pass.
"""
