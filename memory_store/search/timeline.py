"""Messages by time alone, for a question with no topic: "What did we talk about yesterday?"."""

from collections.abc import Collection
from datetime import datetime, timedelta

import numpy as np
from qdrant_client import models

from threadkeep.memory_store.qdrant.payloads import Payload, from_payload, point_id
from threadkeep.memory_store.records import Message
from threadkeep.memory_store.text.dates import Period
from threadkeep.memory_store.text.passages import WHOLE_MESSAGE_CHARS, passages
from threadkeep.memory_store.user_records import UserRecords

LOOK_BACK = 200
"""How many of the latest messages a sample is drawn from."""


def previous_thread(records: UserRecords, count: int, now: datetime, this_thread: str | None = None) -> list[Message]:
    so_far = (None, now + timedelta(seconds=1))
    last = _latest(records, records.filter(record="message", between=so_far, except_thread=this_thread), 1)
    if not last:
        return []
    thread = records.filter(record="message", between=so_far, thread_id=last[0]["metadata"]["thread_id"])
    return _sample(_latest(records, thread, max(count, LOOK_BACK)), count)


def during(records: UserRecords, period: Period, count: int, hidden: Collection[str] = ()) -> list[Message]:
    points = [point_id(records.user_id, Message, key) for key in hidden]
    where = records.filter(record="message", between=(period.start, period.end), except_points=points)
    return _sample(_latest(records, where, max(count, LOOK_BACK)), count)


def _latest(records: UserRecords, where: models.Filter, limit: int) -> list[Payload]:
    order = models.OrderByQuery(order_by=models.OrderBy(key="metadata.at", direction=models.Direction.DESC))
    [points] = records.collection.query(models.QueryRequest(query=order, filter=where, limit=limit, with_payload=True))
    return [point.payload or {} for point in points]


def _sample(payloads: list[Payload], count: int) -> list[Message]:
    """A sample of the messages, spread from the first to the last, in the order said.

    The user's messages are taken first, as they name the topics.
    """
    said = sorted(map(_message, payloads), key=lambda message: (message.at, message.thread_id, message.position))
    chosen: list[int] = []
    for role in ("user", "assistant"):
        rows = [row for row, message in enumerate(said) if message.role == role]
        chosen += [rows[i] for i in np.linspace(0, len(rows) - 1, min(len(rows), count - len(chosen)), dtype=int)]
    return [said[row] for row in sorted(chosen)]


def _message(payload: Payload) -> Message:
    text, excerpt = payload["page_content"], None
    if len(text) > WHOLE_MESSAGE_CHARS:
        excerpt = text[slice(*passages(text[:WHOLE_MESSAGE_CHARS])[0])].strip()
    return from_payload(Message, payload, score=1.0, signals={"period": 1.0}, excerpt=excerpt)
