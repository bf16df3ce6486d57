"""The memory of a session: its stored form, and how it becomes the text that an agent's model reads.

Workers build a `Memory` (`snapshot`) and store one with each version. It holds more than a context has room for, so a
read takes three steps. `lines` flattens the memory into one list in turn order, `selection` chooses the lines that are
worth most within a token allowance, and `layout` writes them out as a dated log. `render` runs the three steps, and is
the place to start reading.

The other modules support that. `current` and `entities` work out the current value of each fact, `rollup` merges old
topics, and `diff` compares two versions. `findings` and `audited_spans` are the stored results of audits. `items`,
`corrections` and `erasure` let a caller change what is remembered. Nothing here does I/O.
"""
