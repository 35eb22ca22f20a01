"""The words that some models expect before a query, and before a text to be found."""

import re
from dataclasses import dataclass
from typing import Any

from langchain_core.embeddings import Embeddings

from threadkeep.memory_store.embedding.local import LocalEmbeddings
from threadkeep.memory_store.embedding.model_files import REVISIONS, ModelFiles


@dataclass(frozen=True)
class Prompts:
    query: str = ""
    document: str = ""


# For models whose configuration does not say. The first pattern that is found in the name counts.
FAMILIES = {
    r"\be5-.*instruct": Prompts("Instruct: Given a question, retrieve passages that answer it\nQuery: "),
    r"\be5-(small|base|large)": Prompts("query: ", "passage: "),
    r"nomic-embed-text": Prompts("search_query: ", "search_document: "),
    r"arctic-embed(2|.*v2)": Prompts("query: "),
    r"\bbge-(small|base|large)-zh": Prompts("为这个句子生成表示以用于检索相关文章："),
    r"\bbge-(small|base|large)-en|mxbai-embed-large|arctic-embed": Prompts(
        "Represent this sentence for searching relevant passages: "
    ),
}


def prompts_for(name: str, embeddings: Embeddings) -> Prompts:
    """What the model's configuration asks for, or else what its family is known to need."""
    if name in REVISIONS or {"prompt", "prompt_name"} & set(getattr(embeddings, "encode_kwargs", None) or ()):
        return Prompts()
    config = _configuration(embeddings)
    if config.get("default_prompt_name"):  # sentence-transformers puts that one before every text
        return Prompts()
    declared = config.get("prompts") or {}
    document = declared.get("document") or declared.get("passage") or declared.get("corpus") or ""
    if declared.get("query") or document:
        return Prompts(declared.get("query") or "", document)
    return next((prompts for family, prompts in FAMILIES.items() if re.search(family, name.lower())), Prompts())


def _configuration(embeddings: Embeddings) -> dict[str, Any]:
    if isinstance(embeddings, LocalEmbeddings):
        try:
            return ModelFiles(embeddings.model_name).settings("config_sentence_transformers.json")
        except (OSError, ValueError):
            return {}  # loading the model will say what is wrong
    model = getattr(embeddings, "_client", None)  # where langchain-huggingface keeps its SentenceTransformer
    if isinstance(prompts := getattr(model, "prompts", None), dict):
        return {"prompts": prompts, "default_prompt_name": getattr(model, "default_prompt_name", None)}
    return {}
