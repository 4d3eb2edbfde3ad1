"""The subset of Verilog that can be proved: text to which simulators and synthesis tools all give one meaning.

The proof reads a file as Yosys does. That says nothing of a simulator where the two differ, as they do over delays,
races and x. So the file's syntax tree, from slang, must hold only the constructs that are listed here.
docs/proof.md states the subset for users.
"""

import re
from collections.abc import Callable, Iterable
from typing import Any, NoReturn

from pyslang import Bag, DiagnosticEngine, Diags, SourceManager
from pyslang.ast import Compilation, CompilationFlags, CompilationOptions, VisitAction
from pyslang.syntax import SyntaxKind, SyntaxTree

Syntax = Any
"""A node of slang's syntax tree. Its attributes depend on its kind."""


def _kinds(names: str) -> set[SyntaxKind]:
    return {SyntaxKind[name] for name in names.split()}


_LOW_BITS_ONLY = _kinds("""
    UnaryPlusExpression UnaryMinusExpression UnaryBitwiseNotExpression AddExpression SubtractExpression
    MultiplyExpression BinaryAndExpression BinaryOrExpression BinaryXorExpression BinaryXnorExpression
    ConditionalExpression ParenthesizedExpression
""")
"""No bit of these operators' results depends on a higher bit of an operand."""
_COMPARISONS = _kinds("""
    EqualityExpression InequalityExpression
    LessThanExpression LessThanEqualExpression GreaterThanExpression GreaterThanEqualExpression
""")
_SHIFTS = _kinds("""
    LogicalShiftLeftExpression LogicalShiftRightExpression ArithmeticShiftLeftExpression ArithmeticShiftRightExpression
""")
_OTHER_OPERATORS = _kinds("""
    UnaryLogicalNotExpression LogicalAndExpression LogicalOrExpression ConcatenationExpression
    UnaryBitwiseAndExpression UnaryBitwiseNandExpression UnaryBitwiseOrExpression UnaryBitwiseNorExpression
    UnaryBitwiseXorExpression UnaryBitwiseXnorExpression ConditionalPredicate ConditionalPattern
""")
_NAMES = _kinds("IdentifierName IdentifierSelectName")
_EXPRESSIONS = _LOW_BITS_ONLY | _COMPARISONS | _SHIFTS | _OTHER_OPERATORS | _NAMES
_STRUCTURE = _kinds("""
    CompilationUnit ModuleDeclaration AnsiPortList NonAnsiPortList ImplicitNonAnsiPort PortReference
    VariablePortHeader ImplicitType RegType BitSelect EqualsValueClause
    ContinuousAssign AssignmentExpression NonblockingAssignmentExpression
    TimingControlStatement EventControlWithExpression ParenthesizedEventExpression SignalEventExpression
    SequentialBlockStatement ConditionalStatement ElseClause ExpressionStatement EmptyStatement
    HierarchyInstantiation InstanceName NamedPortConnection OrderedPortConnection EmptyPortConnection
    SimplePropertyExpr SimpleSequenceExpr SystemName ArgumentList OrderedArgument AttributeInstance
""")
"""Kinds that need no check of their own, or that are checked with the node above them."""

_LITERALS = _kinds("IntegerLiteralExpression IntegerVectorExpression")
_WHOLE_VALUES = _kinds("""
    AssignmentExpression NonblockingAssignmentExpression EqualsValueClause SimpleSequenceExpr
""")
"""An expression directly below one of these is a whole value, unless it is the argument of a call."""

_INERT_ATTRIBUTE = re.compile(
    r"src|top|keep|hdlname|unused_bits|generator|cells_not_processed|module_not_derived|force_downto|amaranth\..*"
    r"|keep_hierarchy|dont_touch|mark_debug|x_interface_\w+",
    re.IGNORECASE,
)
_STYLE = """
    ArithInShift ArithOpMismatch BitwiseOpMismatch BitwiseOpParentheses BitwiseRelPrecedence ComparisonMismatch
    ConditionalPrecedence ConsecutiveComparison ConstantConversion DanglingElse EmptyBody EmptyInputPortConn
    EmptyOutputPortConn EmptyStatement ImplicitNet IntBoolConv LogicalNotParentheses LogicalOpParentheses
    MisleadingIndentation NestedBlockComment NewlineEOF PortWidthExpand PortWidthTruncate ShiftCountOverflow SignCompare
    SignConversion SignedLogicalShift UnconnectedInputPort UnconnectedOutputPort UnsignedArithShift WidthExpand
    WidthTruncate
"""
_HARMLESS_WARNINGS = {getattr(Diags, name) for name in _STYLE.split()}
"""slang's remarks on style. Any other diagnostic, such as a select out of range, puts a file outside the subset."""

_RESERVED_BY_ICARUS = ("bool", "wone", "wreal")
_CONSTANT_SELECT = re.compile(r"\s*\[\s*\d{1,9}\s*(?:[+-]?:\s*\d{1,9}\s*)?\]")
_COMMENT_STRING_OR_NAME = re.compile(r'//[^\n]*|/\*.*?\*/|"(?:\\.|[^"\\\n])*"|\\\S+', re.DOTALL)
_BEFORE_PARSING = {
    "a control character": re.compile(r"[\0-\x08\x0b\x0c\x0e-\x1f\x7f]|\r(?!\n)"),
    "a pragma in a comment": re.compile(
        r"(?://|/\*)\s*(?:synthesis|synopsys|pragma|altera|exemplar|cadence)\s+\w|translate[_ ]off|synthesis[_ ]off",
        re.IGNORECASE,
    ),
}
_MODULE = re.compile(r"\b(?:macro)?module\b.*?\bendmodule\b", re.DOTALL)
_HARMLESS_DIRECTIVE = re.compile(
    r"(?m)^[ \t]*`(?:timescale[ \t]+\d+ ?\w+ ?/ ?\d+ ?\w+|resetall|default_nettype[ \t]+(?:wire|none))[ \t\r]*$"
)


class _OutsideError(Exception):
    """Its arguments are a place in the text, in bytes, and what stands there."""


def subset_fault(verilog: bytes, *, memories: bool = False) -> str | None:
    """What puts the text outside the subset, and on which line, or None if nothing does.

    With `memories`, it may also have a folded core's memories, and registers with no initial value to read them into.
    """
    text = _ascii(verilog)
    try:
        _check_text(text)
        _check_tree(text, memories)
    except _OutsideError as error:
        place, what = error.args
        line = text.count("\n", 0, place) + 1
        return f"line {line} has {what}"
    return None


def is_verilog(verilog: bytes) -> bool:
    """Whether the text parses as Verilog or SystemVerilog. With directives, which are not obeyed, it is taken to."""
    text = _ascii(verilog)
    if "`" in text:
        return True
    return not any(
        diagnostic.isError()
        for diagnostic in SyntaxTree.fromText(text, SourceManager()).diagnostics
    )


def _ascii(verilog: bytes) -> str:
    """A mark stands for each other byte, so that places in the text and in the file agree."""
    return re.sub(rb"[\x80-\xff]", b"'", verilog).decode()


def _check_text(text: str) -> None:
    """Directives and comments are no part of a syntax tree, and the parser would obey an `include."""
    for what, pattern in _BEFORE_PARSING.items():
        if found := pattern.search(text):
            raise _OutsideError(found.start(), what)
    code = _COMMENT_STRING_OR_NAME.sub(_blanks, text) if "`" in text else ""
    places = [
        module.start() + module[0].index("`")
        for module in _MODULE.finditer(code)
        if "`" in module[0]
    ]
    places += (found.start() for found in re.finditer("`", _HARMLESS_DIRECTIVE.sub(_blanks, code)))
    if places:
        raise _OutsideError(min(places), "a compiler directive")


def _blanks(found: re.Match[str]) -> str:
    return " " * len(found[0])


def _check_tree(text: str, memories: bool) -> None:
    sources = SourceManager()
    tree = SyntaxTree.fromText(text, sources)
    _check_diagnostics(tree.diagnostics, sources)

    rules = _Rules(memories).by_kind()
    unlisted = set(SyntaxKind) - _EXPRESSIONS - _STRUCTURE - rules.keys()
    tree.root.visit(lookup_table=dict.fromkeys(unlisted, _refuse_kind) | rules)

    # Only now is it safe to elaborate: the text has no loop to unroll and no function to evaluate.
    options = CompilationOptions()
    options.flags = (
        CompilationFlags.IgnoreUnknownModules
    )  # They are primitives, which the netlist's reader checks.
    compilation = Compilation(Bag([options]))
    compilation.addSyntaxTree(tree)
    _check_diagnostics(compilation.getAllDiagnostics(), sources)


def _check_diagnostics(diagnostics: Iterable[Any], sources: SourceManager) -> None:
    for diagnostic in diagnostics:
        if diagnostic.code not in _HARMLESS_WARNINGS:
            message = DiagnosticEngine(sources).formatMessage(diagnostic)
            raise _OutsideError(diagnostic.location.offset, f"a fault ({message})")


def _refuse(node: Syntax, what: str) -> NoReturn:
    raise _OutsideError(node.sourceRange.start.offset, what)


def _refuse_kind(node: Syntax) -> NoReturn:
    words = re.sub(r"(?<!^)(?=[A-Z])", " ", node.kind.name).lower()
    _refuse(node, f"{'an' if words[0] in 'aeiou' else 'a'} {words}")


def _nodes(separated: Iterable[Any]) -> list[Syntax]:
    """The items of a list, without the commas between them."""
    return list(separated)[::2]


def _is_plain_literal(node: Syntax) -> bool:
    return node.kind in _LITERALS and not _has_x_or_z(node)


def _has_x_or_z(literal: Syntax) -> bool:
    return literal.kind == SyntaxKind.IntegerVectorExpression and bool(
        literal.value.value.hasUnknown
    )


class _Rules:
    """A check for each kind of node that is allowed only in some forms. slang calls them in the order of the text."""

    def __init__(self, memories: bool) -> None:
        self.may_have_memories = memories
        self.memories: set[str] = set()

    def by_kind(self) -> dict[SyntaxKind, Callable[[Syntax], VisitAction | None]]:
        return {
            SyntaxKind.ModuleHeader: self.module_header,
            SyntaxKind.ImplicitAnsiPort: lambda node: self.port(node.header, [node.declarator]),
            SyntaxKind.PortDeclaration: lambda node: self.port(
                node.header, _nodes(node.declarators)
            ),
            SyntaxKind.NetPortHeader: self.wire,
            SyntaxKind.NetDeclaration: self.wire,
            SyntaxKind.DataDeclaration: lambda node: self.registers(
                node.type, _nodes(node.declarators)
            ),
            SyntaxKind.Declarator: self.declarator,
            SyntaxKind.VariableDimension: self.dimension,
            SyntaxKind.ElementSelect: self.select,
            SyntaxKind.IntegerLiteralExpression: self.unsized_literal,
            SyntaxKind.IntegerVectorExpression: self.sized_literal,
            SyntaxKind.MultipleConcatenationExpression: self.replication,
            SyntaxKind.InvocationExpression: self.call,
            SyntaxKind.AlwaysBlock: self.always,
            SyntaxKind.InitialBlock: self.initial,
            SyntaxKind.HierarchicalInstance: self.instance,
            SyntaxKind.ParameterValueAssignment: self.parameters,
            SyntaxKind.AttributeSpec: self.attribute,
        }

    def module_header(self, node: Syntax) -> None:
        self.memories.clear()
        self.name(node, node.name)

    def name(self, node: Syntax, token: Any) -> None:
        if token.rawText in _RESERVED_BY_ICARUS:
            _refuse(node, f"the name {token.rawText}, which Icarus reserves")

    def port(self, header: Syntax, declarators: list[Syntax]) -> None:
        direction = header.direction.rawText
        if direction not in (
            "input",
            "output",
            "",
        ):  # A port with none has that of the port before it.
            _refuse(header, f"an {direction} port")
        if header.dataType.kind == SyntaxKind.RegType:
            if direction != "output":
                _refuse(header, "a reg port that is not marked as an output")
            self.registers(header.dataType, declarators)
        elif any(declarator.initializer for declarator in declarators):
            _refuse(header, "a default value for a port")

    def wire(self, node: Syntax) -> None:
        if node.netType.rawText != "wire":
            _refuse(node, f"a {node.netType.rawText} net")

    def registers(self, data_type: Syntax, declarators: list[Syntax]) -> None:
        """With a value from the start, no register is ever x, and so two-valued logic tells the truth about it."""
        if data_type.kind != SyntaxKind.RegType:
            _refuse_kind(data_type)
        for declarator in declarators:
            if declarator.initializer:
                if not _is_plain_literal(declarator.initializer.expr):
                    _refuse(declarator, "a reg whose initial value is not a plain number")
            elif not self.may_have_memories:
                _refuse(
                    declarator,
                    "a memory" if declarator.dimensions else "a reg with no initial value",
                )
            elif declarator.dimensions:
                self.memories.add(declarator.name.valueText)

    def declarator(self, node: Syntax) -> None:
        self.name(node, node.name)
        if node.dimensions and node.name.valueText not in self.memories:
            _refuse(node, "an array")

    def dimension(self, node: Syntax) -> VisitAction:
        if not re.fullmatch(r"\s*\[\s*\d{1,9}\s*:\s*\d{1,9}\s*\]", str(node)):
            _refuse(node, "a range that is not two plain numbers")
        return VisitAction.Skip

    def select(self, node: Syntax) -> VisitAction | None:
        if _CONSTANT_SELECT.fullmatch(str(node)):
            return VisitAction.Skip
        selected = node.parent
        if (
            selected.kind != SyntaxKind.IdentifierSelectName
            or selected.identifier.valueText not in self.memories
        ):
            _refuse(node, "a select whose index is not a plain number")
        return None

    def unsized_literal(self, node: Syntax) -> None:
        """Icarus widens an expression that holds one so that it cannot overflow, where the standard gives 32 bits.

        So one may stand only where no bit above those of the result can matter.
        """
        parent, whole = node.parent, node
        while whole.parent.kind in _LOW_BITS_ONLY:
            whole = whole.parent
        is_distance = parent.kind in _SHIFTS and parent.right.sourceRange == node.sourceRange
        is_count = parent.kind == SyntaxKind.MultipleConcatenationExpression
        is_compared = parent.kind in _COMPARISONS and not {
            parent.left.kind,
            parent.right.kind,
        }.isdisjoint(_NAMES)
        if (
            not (is_distance or is_count or is_compared or self.is_whole_value(whole))
            or len(node.literal.rawText) > 9
        ):
            _refuse(node, f"the number {node.literal.rawText} with no width")

    def sized_literal(self, node: Syntax) -> None:
        """Tools fold an operator on x in different ways. As mere wiring, x is followed like an undriven net."""
        if not node.size.rawText:
            _refuse(node, "a number with no width")
        if _has_x_or_z(node):
            wiring = node
            while wiring.parent.kind == SyntaxKind.ConcatenationExpression:
                wiring = wiring.parent
            if not self.is_whole_value(wiring):
                _refuse(node, "an x or a z as an operand")

    def is_whole_value(self, node: Syntax) -> bool:
        parent = node.parent
        if parent.kind == SyntaxKind.SimpleSequenceExpr:
            return bool(parent.parent.parent.kind != SyntaxKind.OrderedArgument)
        return parent.kind in _WHOLE_VALUES

    def replication(self, node: Syntax) -> None:
        count = node.expression
        if not _is_plain_literal(count) or not re.fullmatch(r"\s*(32's?d)?[1-9]\d*", str(count)):
            _refuse(node, "a replication whose count is not a plain number above 0")

    def call(self, node: Syntax) -> None:
        if node.left.kind != SyntaxKind.SystemName or node.left.systemIdentifier.rawText not in (
            "$signed",
            "$unsigned",
        ):
            _refuse(node, "a call of a function or a task")

    def always(self, node: Syntax) -> None:
        """Non-blocking assignments on one rising edge cannot race."""
        timed = node.statement
        event = timed.timingControl if timed.kind == SyntaxKind.TimingControlStatement else timed
        for wrapper in (
            SyntaxKind.EventControlWithExpression,
            SyntaxKind.ParenthesizedEventExpression,
        ):
            event = event.expr if event.kind == wrapper else event
        if event.kind != SyntaxKind.SignalEventExpression or event.edge.rawText != "posedge":
            _refuse(node, "an always block that is not on one rising edge")
        if event.expr.kind != SyntaxKind.IdentifierName:
            _refuse(node, "a clock that is not a plain name")
        self.statement(timed.statement, SyntaxKind.NonblockingAssignmentExpression)

    def initial(self, node: Syntax) -> None:
        if not self.memories:
            _refuse_kind(node)
        self.statement(node.statement, SyntaxKind.AssignmentExpression)

    def statement(self, node: Syntax, assignment: SyntaxKind) -> None:
        if node.kind == SyntaxKind.SequentialBlockStatement:
            for item in node.items:
                self.statement(item, assignment)
        elif node.kind == SyntaxKind.ConditionalStatement:
            self.statement(node.statement, assignment)
            if node.elseClause:
                self.statement(node.elseClause.clause, assignment)
        elif node.kind == SyntaxKind.ExpressionStatement:
            if node.expr.kind != assignment:
                is_blocking = node.expr.kind == SyntaxKind.AssignmentExpression
                _refuse(
                    node,
                    "a blocking assignment"
                    if is_blocking
                    else "a statement that is not a plain assignment",
                )
        elif node.kind != SyntaxKind.EmptyStatement:
            _refuse_kind(node)

    def instance(self, node: Syntax) -> None:
        if not node.decl or node.decl.dimensions:
            _refuse(node, "an instance with no name, or an array of them")
        self.name(node, node.decl.name)
        self.distinct(
            [
                item
                for item in _nodes(node.connections)
                if item.kind == SyntaxKind.NamedPortConnection
            ]
        )

    def parameters(self, node: Syntax) -> VisitAction:
        assignments = _nodes(node.parameters)
        for assignment in assignments:
            # A signed number would be extended by its sign to the parameter's width.
            if not re.fullmatch(
                r"""\s*\.\w+\s*\(\s*(\d{1,9}|\d+'[bdh][\da-f_]+|"\w*")\s*\)""",
                str(assignment),
                re.I,
            ):
                _refuse(assignment, "a parameter that is not a name with a plain number or word")
        self.distinct(assignments)
        return VisitAction.Skip

    def distinct(self, named: list[Syntax]) -> None:
        """slang cannot check this for a primitive, whose module it does not know."""
        if len({item.name.valueText for item in named}) < len(named):
            _refuse(named[0], "a port or a parameter that is given twice")

    def attribute(self, node: Syntax) -> VisitAction:
        """Simulators ignore them all, so none may be there that changes what synthesis builds."""
        if not _INERT_ATTRIBUTE.fullmatch(node.name.valueText):
            _refuse(node, f"the attribute {node.name.valueText}")
        return VisitAction.Skip
