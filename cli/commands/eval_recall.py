"""`threadkeep eval locomo`, `beam`, `memora`, `prefeval`, `generic` and `bench`."""

from collections.abc import Iterable, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from rich.table import Column, Table

from threadkeep.cli.options import AsJson, read_settings
from threadkeep.cli.output import aside, out, print_json, say

if TYPE_CHECKING:
    from threadkeep.evals.recall.datasets import Conversation
    from threadkeep.evals.recall.in_prompt import Scores
    from threadkeep.evals.recall.peers import Peers
    from threadkeep.evals.recall.retrieval import Results
    from threadkeep.evals.recall.vector_cache import CachedEmbeddings
    from threadkeep.evals.speed.bench import Bench

app = typer.Typer()

WithPeers = Annotated[bool, typer.Option("--peers/--no-peers", help="Also run mem0 and a plain dense search.")]
Answer = Annotated[bool, typer.Option("--answer", help="Also answer with the configured model, and score token F1.")]
Sample = Annotated[int | None, typer.Option(min=1, help="With --answer, how many questions. Default: all.")]
Cache = Annotated[Path | None, typer.Option(help="A file in which to keep embeddings for the next run.")]
Keep = Annotated[Path | None, typer.Option(help="A folder in which to keep the eval's store for the next run.")]


@app.command()
def locomo(
    path: Annotated[Path, typer.Argument(help="locomo10.json from github.com/snap-research/locomo.")],
    peers: WithPeers = True,
    answer: Answer = False,
    sample: Sample = None,
    cache: Cache = None,
    as_json: AsJson = False,
) -> None:
    """Evidence recall on LoCoMo: long talks between two people."""
    from threadkeep.evals.recall.datasets import read_locomo

    _evaluate(read_locomo(path), peers, answer, sample, cache, as_json)


@app.command()
def beam(
    path: Annotated[Path, typer.Argument(help="chats/100K from github.com/mohammadtavakoli78/BEAM, or one chat.")],
    peers: WithPeers = True,
    answer: Answer = False,
    sample: Sample = None,
    cache: Cache = None,
    as_json: AsJson = False,
) -> None:
    """Evidence recall on BEAM: long talks with an assistant."""
    from threadkeep.evals.recall.datasets import read_beam

    _evaluate(read_beam(path), peers, answer, sample, cache, as_json)


@app.command()
def memora(
    path: Annotated[Path, typer.Argument(help="data/weekly from github.com/geniesinc/Memora, or one persona.")],
    persona: Annotated[list[str] | None, typer.Option(help="Only this persona. May be repeated.")] = None,
    cache: Cache = None,
    keep: Keep = None,
    as_json: AsJson = False,
) -> None:
    """Evidence in the prompt on Memora: lists, totals and recommendations after a week of chats."""
    from threadkeep.evals.recall.asking import eval_memory
    from threadkeep.evals.recall.histories import store_histories
    from threadkeep.evals.recall.memora import evidence_in_prompts, read_memora

    personas = read_memora(path, persona or ())
    with eval_memory(_embeddings(cache), keep) as memory:
        store_histories(personas, memory, aside)
        scores = evidence_in_prompts(personas, memory)
    if as_json:
        print_json(asdict(scores))
    else:
        _show_scores(scores)


@app.command()
def prefeval(
    path: Annotated[Path, typer.Argument(help="explicit_preference from github.com/amazon-science/PrefEval.")],
    topic: Annotated[list[str] | None, typer.Option(help="Ask only this topic's questions. May be repeated.")] = None,
    cache: Cache = None,
    as_json: AsJson = False,
) -> None:
    """Evidence in the prompt on PrefEval: the one preference of many that a request calls for."""
    from threadkeep.evals.recall.asking import eval_memory
    from threadkeep.evals.recall.prefeval import preferences_in_prompts, read_prefeval

    preferences = read_prefeval(path)
    with eval_memory(_embeddings(cache)) as memory:
        scores = preferences_in_prompts(preferences, memory, topic or ())
    if as_json:
        print_json(asdict(scores))
    else:
        _show_scores(scores)


@app.command()
def generic(
    path: Annotated[Path, typer.Argument(help="The users' histories: what `locomo`, `beam` or `memora` takes.")],
    user: Annotated[list[str] | None, typer.Option(help="Only this conversation or persona. May be repeated.")] = None,
    cache: Cache = None,
    keep: Keep = None,
    as_json: AsJson = False,
) -> None:
    """How often a question that needs no memory pulls past messages into the prompt."""
    from threadkeep.evals.recall.asking import eval_memory
    from threadkeep.evals.recall.generic import needless_recall, read_histories, read_questions
    from threadkeep.evals.recall.histories import store_histories

    histories = read_histories(path, user or ())
    with eval_memory(_embeddings(cache), keep) as memory:
        store_histories(histories, memory, aside)
        rates = needless_recall(histories, memory, read_questions())
    if as_json:
        print_json(asdict(rates))
    else:
        rows = [
            (kind, str(rate.questions), f"{rate.with_messages:.3f}", f"{rate.tokens:.0f}")
            for kind, rate in [*rates.by_kind.items(), ("all", rates.overall)]
        ]
        _table(["Kind", "questions", "with past messages", "tokens"], rows)


@app.command()
def bench(
    records: Annotated[int, typer.Option(min=100, help="The size of the largest store.")] = 100_000,
    peers: WithPeers = True,
    as_json: AsJson = False,
) -> None:
    """Latency, ingest rate, memory and disk as a scratch store grows."""
    from threadkeep.evals.speed import bench as benchmarks

    figures = benchmarks.bench(records, _peers(peers, in_bulk=True), aside)
    if as_json:
        print_json(asdict(figures))
    else:
        _show_bench(figures)


def _evaluate(
    conversations: Sequence["Conversation"],
    peers: bool,
    answer: bool,
    sample: int | None,
    cache: Path | None,
    as_json: bool,
) -> None:
    from threadkeep.evals.recall.retrieval import evaluate
    from threadkeep.graph.app.models import chat_model
    from threadkeep.memory_store.errors import InvalidInputError

    if sample and not answer:
        raise InvalidInputError("--sample only limits --answer; recall is always measured on every question.")
    settings = read_settings()
    embeddings = _embeddings(cache)
    llm = chat_model(settings) if answer else None
    results = evaluate(conversations, embeddings, _peers(peers), llm=llm, sample=sample, on_step=aside)
    if as_json:
        print_json(asdict(results))
    else:
        _show_recall(results)


def _embeddings(cache: Path | None) -> "CachedEmbeddings":
    from threadkeep.evals.recall.vector_cache import CachedEmbeddings
    from threadkeep.memory_store.embedding.embedder import DEFAULT_MODEL, LocalEmbeddings

    return CachedEmbeddings(LocalEmbeddings(read_settings().embedder or DEFAULT_MODEL), cache)


def _peers(wanted: bool, *, in_bulk: bool = False) -> "Peers":
    from threadkeep.evals.recall.peers import available_peers

    peers, notes = available_peers(in_bulk=in_bulk) if wanted else ({}, [])
    for note in notes:
        aside(note)
    return peers


def _show_recall(results: "Results") -> None:
    systems, prompt = results.recall.values(), results.in_prompt
    rows = [(f"at {k}", *(f"{system.at[k]:.3f}" for system in systems)) for k in (5, 10, 20)]
    for category in results.recall["threadkeep"].by_category:
        rows.append((f"at 10, {category}", *(f"{system.by_category[category]:.3f}" for system in systems)))
    _table([f"Evidence recall, {results.questions} questions", *results.recall], rows)
    say(f"In the prompt: {prompt.recall:.3f}, with {prompt.messages:.1f} messages in {prompt.tokens:.0f} tokens.")
    if answers := results.answers:
        say(f"Token F1 on {answers.questions}: {answers.f1:.3f}; {answers.f1_without_memory:.3f} with no memory.")


def _show_scores(scores: "Scores") -> None:
    rows = [
        (task, str(m.questions), f"{m.evidence:.3f}", f"{m.recalled:.1f}", str(m.most_recalled), f"{m.tokens:.0f}")
        for task, m in [*scores.by_task.items(), ("all", scores.overall)]
    ]
    _table(["Task", "questions", "evidence", "recalled", "at most", "tokens"], rows)


def _show_bench(figures: "Bench") -> None:
    embedding, stores = figures.embedding, [*figures.stores, figures.one_user]
    say(
        f"One embedding: {embedding.stock_ms:.1f} ms stock, {embedding.ours_ms:.1f} ms here."
        f" In batches: {embedding.stock_per_second:.0f} and {embedding.ours_per_second:.0f} a second."
        f" The vectors differ by at most {embedding.largest_difference:.0e}."
    )
    peers = dict.fromkeys(name for store in stores for name in store.peer_search_ms)
    columns = [
        {
            "users": f"{store.users:,}",
            "stored a second, embedding aside": f"{store.stored_per_second:,.0f}",
            "disk, MB": f"{store.disk_mb:.0f}",
            "opening, s": f"{store.open_seconds:.2f}",
            "opening, MB": f"{store.open_mb:.0f}",
            "search p50, ms": f"{store.search_ms:.1f}",
            "search p95, ms": f"{store.search_p95_ms:.1f}",
            "search p50, in stock embeddings": f"{store.search_ms / store.embedding_ms:.2f}",
            **{f"{n} search p50, ms": f"{ms:.1f}" if (ms := store.peer_search_ms.get(n)) else "" for n in peers},
            "until the model starts, ms": f"{store.turn_ms:.1f}",
            "the same without memory, ms": f"{store.bare_turn_ms:.1f}",
            "added, in stock embeddings": f"{(store.turn_ms - store.bare_turn_ms) / store.embedding_ms:.2f}",
        }
        for store in stores
    ]
    rows = [(name, *(column[name] for column in columns)) for name in columns[0]]
    _table(["Records", *(f"{store.records:,}" for store in stores)], rows)


def _table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    table = Table(header[0], *(Column(name, justify="right") for name in header[1:]), box=None)
    for row in rows:
        table.add_row(*row)
    out.print(table)
