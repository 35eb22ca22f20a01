"""Several threads' texts in one call to the embedder."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from threadkeep.memory_store.embedding.batching import Batcher


class Model:
    """A text's vector is its length. The text "hold" keeps its call running until `release` is set."""

    def __init__(self):
        self.calls, self.holding, self.release = [], threading.Event(), threading.Event()

    def __call__(self, texts):
        self.calls.append(sorted(texts))
        if "hold" in texts:
            self.holding.set()
            assert self.release.wait(30)
        if "bad" in texts:
            raise ValueError("bad text")
        return [[len(text)] for text in texts]


@pytest.fixture
def busy():
    """A batcher whose one place is taken, its model, and threads to call it from."""
    model = Model()
    batcher = Batcher(model, at_once=1)
    with ThreadPoolExecutor(8) as pool:
        pool.submit(batcher, ["hold"])
        assert model.holding.wait(30)
        yield batcher, model, pool
        model.release.set()


def queue_up(busy, *requests):
    batcher, model, pool = busy
    results = [pool.submit(batcher, texts) for texts in requests]
    while len(batcher._waiting) < len(requests):
        time.sleep(0.001)
    model.release.set()
    return results


def test_callers_who_find_the_model_busy_share_its_next_call_and_get_their_own_vectors(busy):
    results = queue_up(busy, ["a"], ["bb", "ccc"], [], ["dddd"])
    assert [result.result() for result in results] == [[[1]], [[2], [3]], [], [[4]]]
    assert busy[1].calls == [["hold"], ["a", "bb", "ccc", "dddd"]]


def test_one_callers_bad_text_fails_nobody_else(busy):
    good, bad = queue_up(busy, ["fine"], ["bad"])
    assert good.result() == [[4]]
    with pytest.raises(ValueError, match="bad text"):
        bad.result()
    assert busy[0](["later"]) == [[5]]


def test_a_large_request_runs_beside_the_batches(busy):
    assert busy[0](["x" * 5000]) == [[5000]]


def test_a_caller_does_not_wait_while_there_is_a_spare_core():
    model = Model()
    batcher = Batcher(model, at_once=2)
    with ThreadPoolExecutor(1) as pool:
        held = pool.submit(batcher, ["hold"])
        assert model.holding.wait(30)
        assert batcher(["ab"]) == [[2]]
        assert not held.done()
        model.release.set()
