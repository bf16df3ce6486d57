"""Posting any number of messages, in batches that fit the server's limits on one request."""

import uuid
from collections.abc import Iterator, Sequence

import msgspec

from foldline._errors import FoldlineError
from foldline._messages import encode
from foldline._transport import Transport
from foldline.types import Format, Receipt

BATCH_MESSAGES = 1_000
"""The most messages that the server accepts in one request."""
BATCH_BYTES = 4 * 2**20
"""Set by hand, well under the server's limit on a request body, so that a retry has little to send again."""


async def post(
    transport: Transport,
    path: str,
    messages: Sequence[bytes],
    format: Format,
    *,
    start: int | None,
    system: object = None,
    idempotency_key: str | None = None,
    first_index: int = 0,
) -> Receipt:
    """Post messages that are already encoded as JSON to the session at `path`, and return one receipt for them all.

    `start` is the turn number of the first message, or None to append. `first_index` is the first message's index in
    the caller's own list, so that an error can point into that list.
    """
    # The server recognizes a retried request by its `start` or by its idempotency key, so one of them must be sent.
    if idempotency_key is None and start is None:
        idempotency_key = uuid.uuid4().hex
    receipts: list[Receipt] = []
    for posted, batch in _batches(messages):
        fields: dict[str, object] = {"format": format, "messages": [msgspec.Raw(message) for message in batch]}
        if start is not None:
            fields["start"] = receipts[-1].last_seq + 1 if receipts else start
        if system is not None and not posted:
            fields["system"] = msgspec.Raw(encode(system, "system"))
        body = msgspec.json.encode(fields)
        batch_key = f"{idempotency_key}+{posted}" if idempotency_key and posted else idempotency_key
        try:
            answer = await transport.call("POST", f"{path}/turns", body=body, idempotency_key=batch_key)
        except FoldlineError as error:
            shifted = shift_index(error, first_index + posted)
            if posted:
                shifted.extra["posted"] = posted
            raise shifted from error.__cause__
        receipts.append(transport.convert(Receipt, answer))
    return Receipt(first_seq=receipts[0].first_seq, last_seq=receipts[-1].last_seq)


def shift_index(error: FoldlineError, offset: int) -> FoldlineError:
    """Return a copy of the error in which the index of the message at fault, if there is one, is `offset` higher.

    The server counts messages from the start of one request, but the caller counts from the start of the whole list.
    """
    detail, extra = error.detail, dict(error.extra)
    if (index := extra.get("index")) is not None:
        extra["index"] = index + offset
        detail = detail.replace(f"messages[{index}]", f"messages[{index + offset}]", 1)
    return type(error)(error.code, detail, error.status, extra)


def _batches(messages: Sequence[bytes]) -> Iterator[tuple[int, Sequence[bytes]]]:
    """Yield the index of each batch's first message, and the batch. No messages make one empty batch."""
    first = size = 0
    for i, message in enumerate(messages):
        is_full = i - first == BATCH_MESSAGES or size + len(message) > BATCH_BYTES
        if is_full and i > first:
            yield first, messages[first:i]
            first, size = i, 0
        size += len(message)
    yield first, messages[first:]
