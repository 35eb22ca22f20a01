"""The Python in the README and the docs runs, each page from top to bottom, and its links lead somewhere."""

import re
from pathlib import Path

import pytest

from threadkeep.memory_store import memory

REPO = Path(__file__).parents[2]
PAGES = {page.name: page for page in [REPO / "README.md", *sorted(REPO.glob("docs/*.md"))]}


def examples_in(name):
    return re.findall(r"^```python\n(.*?)^```", PAGES[name].read_text(encoding="utf-8"), re.DOTALL | re.MULTILINE)


@pytest.mark.slow
@pytest.mark.parametrize("name", [name for name in PAGES if examples_in(name)])
def test_the_examples_run(name, endpoint, embeddings, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(memory, "LocalEmbeddings", lambda: embeddings)
    for variable, value in endpoint.env.items():
        monkeypatch.setenv(variable, value)
    names = {"__name__": __name__}
    for code in examples_in(name):
        exec(compile(code, name, "exec"), names)
    for value in names.values():
        if isinstance(value, memory.Memory):
            value.close()
    assert (tmp_path / "memory").is_dir()


@pytest.mark.parametrize("name", PAGES)
def test_the_links_lead_somewhere(name):
    page = PAGES[name]
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        target = page.parent / file if file else page
        assert target.exists(), file
        assert not anchor or anchor in anchors_of(target), f"{file}#{anchor}"


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(encoding="utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}
