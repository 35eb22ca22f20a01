"""Takes the turns that `turns.py` sends it, and says what they cost.

It runs under any release, so it uses only public names. Each line of input is a JSON list of turns. Each line of
output is their processor time in seconds, all threads together.
"""

import json
import sys
import time
from tempfile import TemporaryDirectory

from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.memory import InMemorySaver

from threadkeep import Memory, build_graph
from threadkeep.testing import ScriptedModel


def main(fact_marker: str, options: str) -> None:
    model = ScriptedModel(facts=[fact_marker])
    with TemporaryDirectory() as folder, Memory.open(folder) as memory:
        graph = build_graph(model, memory, checkpointer=InMemorySaver(), **json.loads(options))
        for line in sys.stdin:
            turns, started = json.loads(line), time.process_time()
            for user_id, thread_id, message, reply in turns:
                model.replies, model.prompts = [reply], []
                config: RunnableConfig = {"configurable": {"thread_id": thread_id}}
                report = graph.invoke({"messages": message}, config, context={"user_id": user_id})["memory_report"]
                assert not report["failed"], report
                assert bool(report["stored"]) == (fact_marker in message), report
            memory.flush()
            print(time.process_time() - started, flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
