"""Random stores, replacements, forgettings and reopenings agree with a few lines of plain Python."""

from datetime import UTC, datetime, timedelta
from itertools import count

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from threadkeep import Memory

pytestmark = pytest.mark.slow

FACTS = ["I row", "I sail", "I live in Oslo", "Я живу в Орле", "我有一只猫"]
STEPS = st.lists(
    st.tuples(
        st.sampled_from(["store"] * 4 + ["replace"] * 4 + ["forget", "forget", "reopen"]),
        st.sampled_from(["li", "Li", "李娜"]),
        st.sampled_from(FACTS),
        st.integers(0, 9),
    ),
    min_size=12,
    max_size=30,
)


def test_the_store_agrees_with_a_simple_model(memory, folder, embeddings):
    runs, clock = count(), (datetime(2025, 1, 1, tzinfo=UTC) + timedelta(days=day) for day in count())
    memory.close()
    opened = [Memory.open(folder, embeddings=embeddings)]

    @settings(max_examples=8)
    @given(STEPS)
    def check(steps):
        run = next(runs)
        model = {name: {} for _, name, _, _ in steps}  # for each user, each current fact with its earlier versions
        for action, name, text, pick in steps:
            user, facts = opened[0].user(f"{name} {run}"), model[name]
            target = user.facts()[pick % len(facts)] if facts else None
            if action == "reopen":
                opened.pop().close()
                opened.append(Memory.open(folder, embeddings=embeddings))
            elif action == "forget" and target:
                user.forget(target.id)
                del facts[target.text]
            elif action == "replace" and target and target.text != text:
                user.store(text, at=next(clock), replaces=target.id)
                facts.setdefault(text, []).extend([target.text, *facts.pop(target.text)])
            else:
                user.store(text, at=next(clock))
                facts.setdefault(text, [])
            for name, facts in model.items():
                user = opened[0].user(f"{name} {run}")
                assert sorted(fact.text for fact in user.facts()) == sorted(facts)
                assert sorted(fact.text for fact in user.history()) == sorted(t for old in facts.values() for t in old)

    try:
        check()
    finally:
        opened[0].close()
