import ast
import re
from collections import defaultdict
from pathlib import Path

import chunkchef.service

TYPE_NAME = re.compile(r"[A-Z][a-z]\w*")


def meanings_in(path):
    """A class is told by its module, and an alias such as `Span = tuple[int, int]` by what it stands for."""
    module = ast.parse(path.read_text(encoding="utf-8"))
    for node in ast.walk(module):
        if isinstance(node, ast.ClassDef):
            yield node.name.lstrip("_"), "/".join(path.parts[-2:])
    for node in module.body:
        if isinstance(node, ast.Assign | ast.AnnAssign) and not isinstance(node.value, ast.Call | None):
            name = ast.unparse(node.targets[0] if isinstance(node, ast.Assign) else node.target)
            if TYPE_NAME.fullmatch(name):
                yield name, ast.unparse(node.value)


def test_each_name_of_a_type_means_one_thing_in_the_service():
    meanings = defaultdict(set)
    for path in Path(chunkchef.service.__file__).parent.rglob("*.py"):
        for name, meaning in meanings_in(path):
            meanings[name].add(meaning)
    assert {name: found for name, found in meanings.items() if len(found) > 1} == {}
