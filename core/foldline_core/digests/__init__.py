"""Digests: shortened tool results, which keep the lines that an agent is most likely to need.

`make.py` recognizes a result's kind, and that kind's module ranks its lines. `fit.py` then cuts the ranked lines to any
size. The scores and thresholds in this package were set by hand, by reading digests of real tool output. Only the order
that the scores produce matters.
"""
