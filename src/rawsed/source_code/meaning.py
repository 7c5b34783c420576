"""Python source without all that cannot change a result: comments, layout, docstrings, type hints and messages."""

import ast

_SAYING = {"print", "say", "warn", "warning", "info", "debug"}
_RUN_AS_SCRIPT = "__name__ == '__main__'"
_KEPT_ARGUMENT = {"cast": 1, "tqdm": 0}  # of calls that only pass a value on


def _last_name(node: ast.AST) -> str | None:
    """`b` for both `b` and `a.b`."""
    return getattr(node, "id", None) or getattr(node, "attr", None)


def _names(tree: ast.AST) -> set[str]:
    return {node.id for node in ast.walk(tree) if isinstance(node, ast.Name)}


class _Stripper(ast.NodeTransformer):
    def visit_Expr(self, node: ast.Expr) -> ast.AST | None:
        is_message = isinstance(node.value, ast.Call) and _last_name(node.value.func) in _SAYING
        return None if is_message or isinstance(node.value, ast.Constant) else self.generic_visit(node)

    def visit_Pass(self, node: ast.Pass) -> None:
        return None

    def visit_Raise(self, node: ast.Raise) -> ast.AST:
        return ast.Raise(node.exc.func if isinstance(node.exc, ast.Call) else node.exc, None)

    def visit_Assert(self, node: ast.Assert) -> ast.AST:
        return ast.Assert(self.visit(node.test), None)

    def visit_Call(self, node: ast.Call) -> ast.AST:
        kept = _KEPT_ARGUMENT.get(node.func.id) if isinstance(node.func, ast.Name) else None
        return self.visit(node.args[kept]) if kept is not None and kept < len(node.args) else self.generic_visit(node)

    def visit_If(self, node: ast.If) -> ast.AST | list[ast.stmt]:
        is_skipped_on_import = _last_name(node.test) == "TYPE_CHECKING" or ast.unparse(node.test) == _RUN_AS_SCRIPT
        self.generic_visit(node)
        return node.orelse if is_skipped_on_import else node

    def visit_ImportFrom(self, node: ast.ImportFrom) -> ast.AST | None:
        return None if node.module == "__future__" else node

    def visit_arg(self, node: ast.arg) -> ast.AST:
        return ast.arg(node.arg)

    def visit_FunctionDef(self, node: ast.FunctionDef) -> ast.AST:
        node.returns = None
        return self.generic_visit(node)

    def visit_ClassDef(self, node: ast.ClassDef) -> ast.AST:
        """In a record, a hint without a value declares a field."""
        is_record = node.decorator_list or "NamedTuple" in map(_last_name, node.bases)
        for line in node.body if is_record else []:
            if isinstance(line, ast.AnnAssign) and line.value is None:
                line.value = ast.Constant(...)
        return self.generic_visit(node)

    def visit_AnnAssign(self, node: ast.AnnAssign) -> ast.AST | None:
        return ast.Assign([node.target], self.visit(node.value), lineno=node.lineno) if node.value else None


class _ImportPruner(ast.NodeTransformer):
    def __init__(self, unused: set[str]) -> None:
        self.unused = unused

    def visit_Import(self, node: ast.Import | ast.ImportFrom) -> ast.AST | None:
        node.names = [one for one in node.names if (one.asname or one.name.partition(".")[0]) not in self.unused]
        return node if node.names else None

    visit_ImportFrom = visit_Import


def meaning(source: bytes) -> ast.AST:
    """The stripped syntax tree. Imports that only the stripped parts used are gone too."""
    tree = ast.parse(source)
    used_before = _names(tree)
    tree = _Stripper().visit(tree)
    return _ImportPruner(used_before - _names(tree)).visit(tree)
