import ast
from collections import defaultdict
from pathlib import Path

import chunkchef.service


def test_each_class_name_means_one_thing_in_the_service():
    modules = defaultdict(list)
    for path in Path(chunkchef.service.__file__).parent.rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.ClassDef):
                modules[node.name.lstrip("_")].append("/".join(path.parts[-2:]))
    assert {name: found for name, found in modules.items() if len(found) > 1} == {}
