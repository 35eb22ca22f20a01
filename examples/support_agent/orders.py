"""The order desk's database, and the tools over it."""

import sqlite3
from contextlib import closing
from pathlib import Path
from typing import Any

from langchain_core.runnables import RunnableConfig
from langchain_core.tools import BaseTool
from langgraph.runtime import get_runtime

from threadkeep import guard_tool

SCHEMA = """
CREATE TABLE IF NOT EXISTS orders (id INTEGER PRIMARY KEY, customer TEXT, item TEXT, status TEXT);
CREATE TABLE IF NOT EXISTS cancellations (idempotency_key TEXT PRIMARY KEY, order_id INTEGER);
INSERT OR IGNORE INTO orders VALUES
    (1001, 'alice', 'Pasta box', 'open'), (1002, 'alice', 'Soup box', 'shipped'), (1003, 'bob', 'Curry box', 'open');
"""


def order_tools(database: Path) -> list[BaseTool]:
    with closing(sqlite3.connect(database)) as db:
        db.executescript(SCHEMA)

    def look_up_order(order_id: int) -> str:
        """Say what one of the customer's orders holds, and where it stands."""
        with closing(sqlite3.connect(database)) as db:
            query = "SELECT item, status FROM orders WHERE id = ? AND customer = ?"
            order = db.execute(query, (order_id, customer())).fetchone()
        return f"Order {order_id}: {order[0]}, {order[1]}." if order else f"You have no order {order_id}."

    def check_cancellable(order_id: int) -> str:
        """Check that an order can still be cancelled."""
        if not (found := look_up_order(order_id)).endswith("open."):
            raise ValueError(f"It cannot be cancelled. {found}")  # the step fails, so the plan cannot go past it
        return "It can be cancelled, for a full refund."

    def cancel_order(order_id: int, config: RunnableConfig) -> str:
        """Cancel one of the customer's orders that has not shipped."""
        with closing(sqlite3.connect(database)) as db, db:
            update = "UPDATE orders SET status = 'cancelled' WHERE id = ? AND customer = ? AND status = 'open'"
            if not db.execute(update, (order_id, customer())).rowcount:
                return "That is not an open order of yours."
            # A payment provider would be sent this key with the refund.
            db.execute("INSERT INTO cancellations VALUES (?, ?)", (config["configurable"]["idempotency_key"], order_id))
        return "Cancelled."

    def standing(args: dict[str, Any]) -> str:
        return look_up_order(args["order_id"])

    return [
        guard_tool(look_up_order, "read"),
        guard_tool(check_cancellable, "read"),
        guard_tool(cancel_order, "write", preview=lambda args: f"Cancel this? {standing(args)}", check=standing),
    ]


def customer() -> str:
    """From the run, so that the model cannot name someone else."""
    return get_runtime().context["user_id"]
