"""The subset of Verilog that can be proved: text that has one meaning in every tool.

The proof reads a file as Yosys does. That says nothing about a simulator where the two differ, as
they do over delays, races and x. So a file must pass three checks:

1. Its text has no directive, pragma or control character that tools might treat differently.
2. Its syntax tree, from the slang parser, has only the constructs in `syntax_rules.py`.
3. slang elaborates it with no complaint, other than about style.

docs/proof.md states the subset for users.
"""

import re
from collections.abc import Iterable
from typing import Any

from pyslang import Bag, DiagnosticEngine, Diags, SourceManager
from pyslang.ast import Compilation, CompilationFlags, CompilationOptions
from pyslang.syntax import SyntaxTree

from hwmad.verify.netlist.syntax_rules import OutsideSubsetError, check_syntax

_STYLE_WARNING_NAMES = """
    ArithInShift ArithOpMismatch BitwiseOpMismatch BitwiseOpParentheses BitwiseRelPrecedence
    ComparisonMismatch ConditionalPrecedence ConsecutiveComparison ConstantConversion DanglingElse
    EmptyBody EmptyInputPortConn EmptyOutputPortConn EmptyStatement ImplicitNet IntBoolConv
    LogicalNotParentheses LogicalOpParentheses MisleadingIndentation NestedBlockComment NewlineEOF
    PortWidthExpand PortWidthTruncate ShiftCountOverflow SignCompare SignConversion
    SignedLogicalShift UnconnectedInputPort UnconnectedOutputPort UnsignedArithShift WidthExpand
    WidthTruncate
"""
_STYLE_WARNINGS = {getattr(Diags, name) for name in _STYLE_WARNING_NAMES.split()}
"""Any other diagnostic, such as a select out of range, puts a file outside the subset."""

# These are sought in lower case. Apart, each pattern skips through a large file quickly.
_PRAGMA = r"\s*(?:synthesis|synopsys|pragma|altera|exemplar|cadence)\s+\w"
_FORBIDDEN_TEXT = {
    # Tools disagree on whether a lone carriage return, say, ends a comment.
    "a control character": (r"[\0-\x08\x0b\x0c\x0e-\x1f\x7f]", r"\r(?!\n)"),
    # Synthesis tools obey these comments, and simulators do not.
    "a pragma in a comment": (rf"/[/*]{_PRAGMA}", r"translate[_ ]off", r"synthesis[_ ]off"),
}
_COMMENT_STRING_OR_ESCAPED_NAME = re.compile(
    r'//[^\n]*|/\*.*?\*/|"(?:\\.|[^"\\\n])*"|\\\S+', re.DOTALL
)
_MODULE = re.compile(r"\b(?:macro)?module\b.*?\bendmodule\b", re.DOTALL)
_HARMLESS_DIRECTIVE = re.compile(
    r"^[ \t]*`(?:"
    r"timescale[ \t]+\d+ ?\w+ ?/ ?\d+ ?\w+"
    r"|resetall"
    r"|default_nettype[ \t]+(?:wire|none)"
    r")[ \t\r]*$",
    re.MULTILINE,
)


def subset_fault(verilog: bytes, *, memories: bool = False) -> str | None:
    """What puts a file outside the subset, and on which line, or None if nothing does.

    Parameters
    ----------
    verilog
        The text of the file.
    memories
        Whether to allow what a folded core needs: memories, and registers with no initial value
        to read them into.
    """
    text = _to_ascii(verilog)
    try:
        _check_forbidden_text(text)
        _check_directives(text)
        _check_with_slang(text, memories)
    except OutsideSubsetError as error:
        line = text.count("\n", 0, error.offset) + 1
        return f"line {line} has {error.what}"
    return None


def is_verilog(verilog: bytes) -> bool:
    """Whether the text `verilog` parses as Verilog or SystemVerilog.

    Text that may have a directive is assumed to, because the parser would obey an `` `include ``.
    """
    text = _to_ascii(verilog)
    if "`" in text:
        return True
    tree = SyntaxTree.fromText(text, SourceManager())
    return not any(diagnostic.isError() for diagnostic in tree.diagnostics)


def _to_ascii(verilog: bytes) -> str:
    """Replace each byte that is not ASCII by a quote, so that offsets stay as in the file."""
    return re.sub(rb"[\x80-\xff]", b"'", verilog).decode()


def _check_forbidden_text(text: str) -> None:
    lower_case = text.lower()
    for what, patterns in _FORBIDDEN_TEXT.items():
        matches = (re.search(pattern, lower_case) for pattern in patterns)
        if offsets := [found.start() for found in matches if found]:
            raise OutsideSubsetError(min(offsets), what)


def _check_directives(text: str) -> None:
    """Allow only the harmless directives, and only outside the modules.

    This must come before parsing, because the parser would obey an `` `include ``.
    """
    if "`" not in text:
        return
    code = _COMMENT_STRING_OR_ESCAPED_NAME.sub(_blank_out, text)
    in_modules = [
        module.start() + module[0].index("`")
        for module in _MODULE.finditer(code)
        if "`" in module[0]
    ]
    without_harmless = _HARMLESS_DIRECTIVE.sub(_blank_out, code)
    harmful = [found.start() for found in re.finditer("`", without_harmless)]
    if offsets := in_modules + harmful:
        raise OutsideSubsetError(min(offsets), "a compiler directive")


def _blank_out(found: re.Match[str]) -> str:
    return " " * len(found[0])


def _check_with_slang(text: str, memories: bool) -> None:
    sources = SourceManager()
    tree = SyntaxTree.fromText(text, sources)
    _check_diagnostics(tree.diagnostics, sources)
    check_syntax(tree.root, memories=memories)

    # Only now is it safe to elaborate: the text has no loop to unroll and no function to evaluate.
    # Any module that slang does not know should be a primitive, which the netlist's reader checks.
    options = CompilationOptions()
    options.flags = CompilationFlags.IgnoreUnknownModules
    compilation = Compilation(Bag([options]))
    compilation.addSyntaxTree(tree)
    _check_diagnostics(compilation.getAllDiagnostics(), sources)


def _check_diagnostics(diagnostics: Iterable[Any], sources: SourceManager) -> None:
    for diagnostic in diagnostics:
        if diagnostic.code not in _STYLE_WARNINGS:
            message = DiagnosticEngine(sources).formatMessage(diagnostic)
            raise OutsideSubsetError(diagnostic.location.offset, f"a fault ({message})")
