import json
from random import Random

import pytest

from threadkeep import Memory
from threadkeep.evals.fuzz import inputs
from threadkeep.evals.fuzz.trial import METADATA_SUFFIX, Trial
from threadkeep.memory_store.checks import checked_id, checked_metadata, checked_time, checked_top_k
from threadkeep.memory_store.errors import InvalidInputError


def nested(depth, wrap=lambda inner: {"a": inner}):
    value = 1
    for _ in range(depth - 1):
        value = wrap(value)
    return {"a": value}


@pytest.mark.parametrize("wrap", [lambda inner: {"a": inner}, lambda inner: [inner], lambda inner: (0, inner)])
@pytest.mark.parametrize("depth", [33, 130, 2000])
def test_metadata_deeper_than_32_is_refused(depth, wrap):
    with pytest.raises(InvalidInputError, match="more than 32 levels"):
        checked_metadata(nested(depth, wrap))


@pytest.mark.slow
def test_the_deepest_metadata_allowed_survives_reopening(memory, alice, folder, embeddings, tmp_path):
    alice.store("I keep bees", nested(32))
    (file := tmp_path / "deep.json").write_text(json.dumps([{"fact": "I row", "metadata": nested(130)}]))
    for write in (lambda: alice.store("I row", nested(130)), lambda: alice.import_from(file)):
        with pytest.raises(InvalidInputError, match="more than 32 levels"):
            write()
    memory.close()
    with Memory.open(folder, embeddings=embeddings) as again:
        assert [fact.metadata for fact in again.user("alice").facts()] == [nested(32)]


def test_metadata_that_doubles_at_each_level_is_refused_without_being_written_out():
    with pytest.raises(InvalidInputError, match="limit is 16,000"):
        checked_metadata(nested(31, lambda inner: [inner] * 9))


@pytest.mark.parametrize(
    "check",
    [
        lambda n: checked_id(n, "user id"),
        lambda n: checked_id([n], "id"),
        checked_top_k,
        lambda n: checked_metadata({"n": n}),
    ],
)
def test_a_huge_integer_is_refused_in_plain_words(check):
    with pytest.raises(InvalidInputError):
        check(10**5000)


@pytest.mark.parametrize("at", ["0001-01-01T00:00+14:00", "9999-12-31T23:59-12:00"])
def test_a_time_that_has_no_utc_is_refused(at):
    with pytest.raises(InvalidInputError, match="outside the years"):
        checked_time(at)


@pytest.mark.slow
def test_any_change_to_a_valid_file_is_refused_in_plain_words_or_survives_in_the_store(tmp_path):
    trial, random = Trial(tmp_path), Random(1)
    for suffix, data in [(METADATA_SUFFIX, inputs.METADATA), *((".json", data) for data in inputs.JSON_FILES)]:
        trial.read(suffix, json.dumps(data).encode())
    assert len(trial.waiting) == trial.tried
    for _ in range(150):
        trial.read(".json", json.dumps(inputs.changed(random.choice(inputs.JSON_FILES), random)).encode())
    trial.store_waiting()
    assert 20 < trial.stored < trial.tried
