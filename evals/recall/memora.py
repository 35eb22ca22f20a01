"""Memora: a week of a persona's chats with an assistant, then questions that need several of them."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from langchain_core.messages import AIMessage, HumanMessage
from pydantic import Field, JsonValue

from threadkeep.evals.recall.asking import Asker
from threadkeep.evals.recall.datasets import History, Thread
from threadkeep.evals.recall.in_prompt import Evidence, Scores, score, summed_up
from threadkeep.evals.recall.judging import Check, Question
from threadkeep.evals.recall.reading import Row, checked, chosen, read_date, read_json
from threadkeep.memory_store.errors import InvalidInputError
from threadkeep.memory_store.long_term import LongTermMemory
from threadkeep.memory_store.memory import Memory

_QUESTIONS_FILE = "evaluation_questions_*.json"


@dataclass(frozen=True)
class MemoraQuestion(Question):
    evidence: Sequence[Evidence]
    """One for each session that it needs. The data set names none for a request to write a document."""


@dataclass(frozen=True)
class Persona(History):
    questions: Sequence[MemoraQuestion]


class _Turn(Row):
    speaker: Literal["user_agent", "ai_agent"]
    message: str
    share_memory: bool = False


class _Session(Row):
    session_id: int
    date: str
    conversation: list[_Turn]


class _Evaluation(Row):
    evaluation_questions: list[Check] = Field(min_length=1)


class _Question(Row):
    question: str
    question_date: str
    memory_evidence: JsonValue = None
    evaluation: _Evaluation


class _Questions(Row):
    questions: dict[str, list[_Question]]


def read_memora(path: Path, personas: Collection[str] = ()) -> list[Persona]:
    """A folder of personas such as `data/weekly`, or one persona's folder."""
    files = sorted(path.glob(_QUESTIONS_FILE)) or sorted(path.glob(f"*/{_QUESTIONS_FILE}"))
    if not files:
        raise InvalidInputError(f"{path} is not a folder of Memora personas: no {_QUESTIONS_FILE} is in it or below.")
    by_name = {file.parent.resolve().name: file for file in files}
    return [_persona(name, by_name[name]) for name in chosen(list(by_name), personas, "persona")]


def evidence_in_prompts(personas: Sequence[Persona], memory: Memory) -> Scores:
    """The personas' threads must be in the memory."""
    asker, scores = Asker(memory), []
    for persona in personas:
        sources_of = _sources_by_fact(memory.user(persona.id))
        for question in persona.questions:
            if not question.evidence:
                continue
            asked = asker.ask(persona.id, question.text, question.at)
            sources = [source for fact_id in asked.recalled("fact") for source in sources_of[fact_id]]
            about = {"user": persona.id, "task": question.task, "question": question.text}
            scores.append(score(asked, question.evidence, sources=sources, **about))
    if not scores:
        raise InvalidInputError("No question of these personas names a session as its evidence.")
    return summed_up(scores)


def _sources_by_fact(memory: LongTermMemory) -> dict[str, list[str]]:
    ids = {message.key: message.id for message in memory.messages()}
    facts = [*memory.facts(), *memory.history()]
    return {fact.id: [ids[key] for key in fact.sources if key in ids] for fact in facts}


def _persona(name: str, questions_file: Path) -> Persona:
    folder = questions_file.parent / "conversations"
    threads: dict[int, Thread] = {}
    shared: dict[int, Evidence] = {}
    for file in sorted(folder.glob("*.json")):
        session = checked(_Session, read_json(file), str(file))
        if session.session_id in threads:
            raise InvalidInputError(f"{folder}: two sessions have the id {session.session_id}.")
        turns = {f"{session.session_id}:{number}": turn for number, turn in enumerate(session.conversation, 1)}
        messages = [
            (HumanMessage if turn.speaker == "user_agent" else AIMessage)(turn.message, id=message_id)
            for message_id, turn in turns.items()
        ]
        # Sessions of one day have the same time, so their ids must sort in their order.
        thread_id = f"session_{session.session_id:04}"
        threads[session.session_id] = Thread(thread_id, read_date(session.date, str(file)), messages)
        shared[session.session_id] = {
            message_id: turn.message for message_id, turn in turns.items() if turn.share_memory and turn.message.strip()
        }
    if not threads:
        raise InvalidInputError(f"{folder} holds no sessions.")
    tasks = checked(_Questions, read_json(questions_file), str(questions_file)).questions
    questions = [
        _question(row, name, task, shared, str(questions_file)) for task, rows in tasks.items() for row in rows
    ]
    return Persona(name, [threads[number] for number in sorted(threads)], questions)


def _question(row: _Question, user: str, task: str, shared: Mapping[int, Evidence], where: str) -> MemoraQuestion:
    sessions = sorted(set(_session_ids(row.memory_evidence)))
    if missing := [number for number in sessions if number not in shared]:
        raise InvalidInputError(f"{where}: {row.question!r} needs session {missing[0]}, which is missing.")
    end_of_day = read_date(row.question_date, where).replace(hour=23, minute=59)
    evidence = [shared[number] for number in sessions]
    return MemoraQuestion(user, task, row.question, end_of_day, row.evaluation.evaluation_questions, evidence)


def _session_ids(value: JsonValue) -> Iterator[int]:
    if isinstance(value, dict) and isinstance(number := value.get("session_id"), int):
        yield number
    if isinstance(value, dict | list):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from _session_ids(inner)
