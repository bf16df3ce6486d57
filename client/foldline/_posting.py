"""Any number of messages, posted in requests that the server's limits allow."""

import re
import uuid
from collections.abc import Iterator, Sequence

import msgspec

from foldline._errors import FoldlineError
from foldline._messages import encode
from foldline._wire import Wire
from foldline.types import Format, Receipt

BATCH_MESSAGES = 1_000
BATCH_BYTES = 4 * 2**20

_PLACE = re.compile(r"^messages\[(\d+)\]")


async def post(
    wire: Wire,
    path: str,
    messages: Sequence[bytes],
    format: Format,
    *,
    start: int | None,
    system: object = None,
    key: str | None = None,
    place: int = 0,
) -> Receipt:
    """`place` is the index of the first message in the caller's list, by which errors name the messages."""
    receipts: list[Receipt] = []
    # Either a `start` or a key makes it safe to send a request twice.
    key = uuid.uuid4().hex if key is None and start is None else key
    for done, batch in _batches(messages):
        fields: dict[str, object] = {"format": format, "messages": [msgspec.Raw(message) for message in batch]}
        if start is not None:
            fields["start"] = receipts[-1].last_seq + 1 if receipts else start
        if system is not None and not done:
            fields["system"] = msgspec.Raw(encode(system, "system"))
        body = msgspec.json.encode(fields)
        try:
            answer = await wire.call("POST", f"{path}/turns", body=body, key=f"{key}+{done}" if key and done else key)
        except FoldlineError as error:
            extra = error.extra | ({"posted": done} if done else {})
            raise type(error)(error.code, _moved(error.detail, place + done), error.status, extra) from error.__cause__
        receipts.append(wire.typed(Receipt, answer))
    return Receipt(first_seq=receipts[0].first_seq, last_seq=receipts[-1].last_seq)


def _batches(messages: Sequence[bytes]) -> Iterator[tuple[int, Sequence[bytes]]]:
    first = size = 0
    for i, message in enumerate(messages):
        if i > first and (i - first == BATCH_MESSAGES or size + len(message) > BATCH_BYTES):
            yield first, messages[first:i]
            first, size = i, 0
        size += len(message)
    yield first, messages[first:]


def _moved(detail: str, by: int) -> str:
    return _PLACE.sub(lambda found: f"messages[{int(found[1]) + by}]", detail)
