"""From a model's name to something that runs it: fetched, quantised if it can be, and loaded."""

import logging

from threadkeep.graph.app.starter.files import PublishedModel
from threadkeep.graph.app.starter.llama import Shape
from threadkeep.graph.app.starter.on_pytorch import OnPyTorch
from threadkeep.graph.app.starter.preparing import PreparedModel, Progress
from threadkeep.graph.app.starter.runtime import Chat, Runtime
from threadkeep.memory_store.errors import ModelError

log = logging.getLogger(__name__)


def load_runtime(name: str, openings: list[Chat], progress: Progress) -> Runtime:
    """`progress` is called only if the model has to be prepared."""
    log.info("loading %s", name)
    try:
        model = PublishedModel(name)
        if not _fetch_for_onnx(model) or not (shape := _shape(model)):
            return OnPyTorch(model)
        from threadkeep.graph.app.starter.on_onnx import OnOnnx

        prepared = PreparedModel(model, shape)
        if not prepared.exists:
            log.info("preparing %s in %s", name, prepared.folder)
            prepared.prepare(progress)
        return OnOnnx(model, shape, prepared, openings)
    except (OSError, ValueError, KeyError) as error:
        reason = str(error).partition("\n")[0]
        raise ModelError(f"The model {name} cannot be loaded: {reason}") from error


def is_prepared(model: PublishedModel) -> bool:
    return bool(model.is_downloaded and (shape := _shape(model)) and PreparedModel(model, shape).exists)


def needs_pytorch(model: PublishedModel) -> bool:
    """As far as can be told from what has been downloaded."""
    config = model.settings("config.json")
    return bool(config) and Shape.of(config) is None


def _fetch_for_onnx(model: PublishedModel) -> bool:
    """Whether its files are all here. A model that turns out to need PyTorch is left for transformers to fetch."""
    if not model.is_downloaded and not needs_pytorch(model):
        model.fetch(weights=False)
        if not model.settings("config.json"):
            raise ValueError("it has no config.json")
        if _shape(model):
            model.fetch(weights=True)
    return model.is_downloaded


def _shape(model: PublishedModel) -> Shape | None:
    return Shape.of(model.settings("config.json")) if model.chat_template() else None
