import ast
from collections import Counter

from lbsn_core.utils.resources import APP_DIRECTORY


def test_cache_key_names_are_unique_literals():
    paths = [*APP_DIRECTORY.glob("pages/*.py"), *APP_DIRECTORY.glob("lbsn_ui/**/*.py")]
    keys = [
        node.args[0]
        for path in paths
        for node in ast.walk(ast.parse(path.read_bytes()))
        if isinstance(node, ast.Call) and ast.unparse(node.func).endswith("page.get_cached")
    ]
    names = Counter(
        ast.literal_eval(key.elts[0] if isinstance(key, ast.Tuple) else key) for key in keys
    )
    assert len(names) > 20
    assert [name for name, count in names.items() if count > 1] == []
