"""The default steps, to wrap, or to copy and change. Pass yours as `recall=`, `assemble=`, `extract=` or `dedupe=`."""

from threadkeep.nodes.assemble_prompt import assemble_prompt as assemble
from threadkeep.nodes.dedupe_store import dedupe
from threadkeep.nodes.extract_facts import extract_facts as extract
from threadkeep.nodes.prompt.quoting import citation, quoted
from threadkeep.nodes.recall import recall

__all__ = ["assemble", "citation", "dedupe", "extract", "quoted", "recall"]
