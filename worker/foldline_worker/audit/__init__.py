"""Checks a memory against the raw turns, and repairs what has drifted.

There are two audits, and both return `Finding`s, which `repair` applies. `quotations` needs no model: it verifies that
quotations and pins match their turns, and that no pin or correction was lost. `by_model` has the strong tier judge a
model's notes, against the parts of the turns that `evidence` selects.

`review` is separate. It lists the sensitive changes between two memories, for which a version can be held until a
person approves it.
"""
