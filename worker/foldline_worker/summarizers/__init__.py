"""Turns raw turns into a memory. Nothing here touches the database: the jobs load the input and store the result.

There are two summarizers. `quoting` is the local tier, which always runs: it quotes people and writes a note for each
tool call, without a model. `model` is the fast tier, which runs afterwards if a model is configured and adds that
model's notes. Both read the turns through `masking`, and get the session's settings from a `Brief`.

The other modules change a memory on behalf of either one, or of an audit. `revising` adds and removes notes and pins,
`facts` merges facts, `archives` closes topics and cuts the memory to size, and `releases` tracks the pins that were
removed on purpose.
"""
