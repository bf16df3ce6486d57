"""The fast tier: a model proposes notes, and code checks each one before it enters the memory.

Start with `writing.write_notes`. It lays out the turns with `transcript`, splits them with `chunks` to fit the model's
window, and lists the memory's existing `entries` in the prompt. `answer` then checks each item that the model proposed,
with `notes` for the notes, and against the prompt's own text in `sources`. The items that pass form an `edits.Edit`,
which the job applies to the latest memory. `forgetting` carries out a user's request to forget a value.

`pairs` works in the other direction, and turns stored versions into prompts and answers for fine-tuning.
"""
