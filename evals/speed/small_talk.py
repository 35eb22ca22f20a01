"""Made-up turns in plain English. No two are the same, so no cache of embeddings helps."""

import random

FACT_MARKER = "I own"
"""One message in `FACT_EVERY` states a fact, and only those hold these words."""
FACT_EVERY = 4

_THINGS = ("bicycle", "piano", "laptop", "tent", "camera", "sofa", "printer", "kayak", "telescope", "guitar", "oven")
_PLACES = ("garage", "attic", "office", "cellar", "garden shed", "spare room", "kitchen", "workshop")
_TASKS = ("clean", "repair", "insure", "sell", "store", "move", "photograph", "paint")


def message(user: int, turn: int) -> str:
    """It has a tag such as `u7x3`, by which a benchmark can tell whose it is."""
    rng, tag = random.Random(f"{user} {turn}"), f"u{user}x{turn}"
    thing, place, task = rng.choice(_THINGS), rng.choice(_PLACES), rng.choice(_TASKS)
    if turn % FACT_EVERY == 0:
        return f"{FACT_MARKER} a {thing} marked {tag} that is kept in the {place}."
    return f"What is the best way to {task} the {thing} from the {place}, on ticket {tag}?"


def reply_to(said: str) -> str:
    return f"You wrote: {said} It is best to start early in the day and take it one step at a time."
