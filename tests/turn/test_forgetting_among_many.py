"""The full way, when the user has far more facts than the model can be shown."""

import pytest
from many_facts import FACTS
from reader import Reader, forget
from talk import last_prompt, say, texts

from threadkeep import build_graph
from threadkeep.testing import ScriptedModel


@pytest.mark.slow
def test_only_the_facts_that_were_meant_go(memory, alice):
    alice.import_from([{"memory": fact} for fact in FACTS])
    one, two = "My aunt wants to visit Hanoi", ["My dentist once worked in Oslo", "My niece once worked in Perth"]
    requests = {
        "Forget that my aunt wants to visit Hanoi.": [one],
        "Please erase that my dentist worked in Oslo and my niece in Perth.": two,
    }
    reader = Reader(script={request: [forget(request, meant)] for request, meant in requests.items()})
    model = ScriptedModel()
    graph = build_graph(model, memory, memory_llm=reader, learning="full")
    for request, meant in requests.items():
        assert sorted(texts(say(graph, request)["memory_report"]["forgotten"])) == meant
    assert sorted(texts(alice.facts())) == sorted(set(FACTS) - {one, *two})
    say(graph, "Where does my aunt want to go? Hanoi?", thread="another")
    assert one not in last_prompt(model)
