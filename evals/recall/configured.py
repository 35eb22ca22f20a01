"""The models that learn, answer and judge in an eval, as the settings name them."""

from collections.abc import Sequence

from pydantic import Field

from threadkeep.evals.recall.asking import Asker, OnStep
from threadkeep.evals.recall.judging import Grades, Question, answer_and_judge
from threadkeep.graph.app.configured import STARTER_TIMEOUT
from threadkeep.graph.app.models import ENDPOINT_TIMEOUT, chat_model
from threadkeep.graph.app.settings import Settings
from threadkeep.graph.options import MemoryOptions
from threadkeep.memory_store.errors import InvalidInputError
from threadkeep.memory_store.memory import Memory
from threadkeep.nodes.assemble_prompt import DEFAULT_INSTRUCTIONS
from threadkeep.nodes.limits import Limits


class JudgeSettings(Settings):
    """With the two settings that only the evals read."""

    judge_model: str | None = None
    judge_base_url: str | None = Field(None, pattern=r"^https?://")
    """The judge's endpoint, if it is not OPENAI_BASE_URL."""


class Examiner:
    """Make it before the long work of storing and learning, so that a wrong setting is found at once."""

    def __init__(self, instructions: str = DEFAULT_INSTRUCTIONS) -> None:
        settings = JudgeSettings.from_env()
        if not settings.judge_model:
            raise InvalidInputError("--judge needs THREADKEEP_JUDGE_MODEL, the model that judges the answers.")
        of_judge = settings.model_copy(update={"base_url": settings.judge_base_url or settings.base_url})
        self._llm, self._judge = chat_model(settings), chat_model(of_judge, settings.judge_model)
        self._instructions, self._options = instructions, memory_options(settings)

    def grade(self, questions: Sequence[Question], memory: Memory, jobs: int, on_step: OnStep) -> Grades:
        asker = Asker(memory, self._llm, system_prompt=self._instructions, **self._options)
        return answer_and_judge(questions, asker, self._judge, jobs, on_step)


def memory_options(settings: Settings) -> MemoryOptions:
    timeout = settings.model_timeout or (ENDPOINT_TIMEOUT if settings.model else STARTER_TIMEOUT)
    return MemoryOptions(
        learning=settings.learning,
        remember=settings.remember,
        limits=Limits(max_prompt_tokens=settings.max_prompt_tokens, model_timeout=timeout),
    )
