"""Which nodes of slang's syntax tree belong to the provable subset of Verilog.

A kind of node is allowed outright, or allowed in the forms that a rule accepts. Any kind that is
not listed here is refused.
"""

import re
from collections.abc import Callable, Iterable
from typing import Any, NoReturn

from pyslang.ast import VisitAction
from pyslang.syntax import SyntaxKind

Syntax = Any
"""A node of slang's syntax tree. Its attributes depend on its kind."""


def _kinds(names: str) -> set[SyntaxKind]:
    return {SyntaxKind[name] for name in names.split()}


_LOW_BITS_ONLY = _kinds("""
    UnaryPlusExpression UnaryMinusExpression UnaryBitwiseNotExpression AddExpression
    SubtractExpression MultiplyExpression BinaryAndExpression BinaryOrExpression
    BinaryXorExpression BinaryXnorExpression ConditionalExpression ParenthesizedExpression
""")
"""No bit of these operators' results depends on a higher bit of an operand."""

_COMPARISONS = _kinds("""
    EqualityExpression InequalityExpression
    LessThanExpression LessThanEqualExpression GreaterThanExpression GreaterThanEqualExpression
""")
_SHIFTS = _kinds("""
    LogicalShiftLeftExpression LogicalShiftRightExpression
    ArithmeticShiftLeftExpression ArithmeticShiftRightExpression
""")
_OTHER_OPERATORS = _kinds("""
    UnaryLogicalNotExpression LogicalAndExpression LogicalOrExpression ConcatenationExpression
    UnaryBitwiseAndExpression UnaryBitwiseNandExpression UnaryBitwiseOrExpression
    UnaryBitwiseNorExpression UnaryBitwiseXorExpression UnaryBitwiseXnorExpression
    ConditionalPredicate ConditionalPattern
""")
_NAMES = _kinds("IdentifierName IdentifierSelectName")
_STRUCTURE = _kinds("""
    CompilationUnit ModuleDeclaration AnsiPortList NonAnsiPortList ImplicitNonAnsiPort PortReference
    VariablePortHeader ImplicitType RegType BitSelect EqualsValueClause
    ContinuousAssign AssignmentExpression NonblockingAssignmentExpression TimingControlStatement
    EventControlWithExpression ParenthesizedEventExpression SignalEventExpression
    SequentialBlockStatement ConditionalStatement ElseClause ExpressionStatement EmptyStatement
    HierarchyInstantiation InstanceName NamedPortConnection OrderedPortConnection
    EmptyPortConnection SimplePropertyExpr SimpleSequenceExpr SystemName ArgumentList
    OrderedArgument AttributeInstance
""")
_ALLOWED = _LOW_BITS_ONLY | _COMPARISONS | _SHIFTS | _OTHER_OPERATORS | _NAMES | _STRUCTURE
"""The kinds that need no check of their own, or that are checked with a node above them."""

_NUMBERS = _kinds("IntegerLiteralExpression IntegerVectorExpression")
_ASSIGNMENTS = _kinds("AssignmentExpression NonblockingAssignmentExpression EqualsValueClause")

_RESERVED_BY_ICARUS = ("bool", "wone", "wreal")
_HARMLESS_ATTRIBUTE = re.compile(
    r"src|top|keep|hdlname|unused_bits|generator|cells_not_processed|module_not_derived"
    r"|force_downto|amaranth\..*|keep_hierarchy|dont_touch|mark_debug|x_interface_\w+",
    re.IGNORECASE,
)

# A number with no width may have nine digits at most, so that it fits a signed 32-bit integer.
_MOST_DIGITS = 9
_PLAIN_RANGE = re.compile(r"\s*\[\s*\d{1,9}\s*:\s*\d{1,9}\s*\]")
_PLAIN_SELECT = re.compile(r"\s*\[\s*\d{1,9}\s*(?:[+-]?:\s*\d{1,9}\s*)?\]")
_PLAIN_COUNT = re.compile(r"\s*(32's?d)?[1-9]\d*")
_PLAIN_PARAMETER = re.compile(
    r"""\s*\.\w+\s*\(\s*(\d{1,9}|\d+'[bdh][\da-f_]+|"\w*")\s*\)""", re.IGNORECASE
)


class OutsideSubsetError(Exception):
    """The text has `what`, such as "a delay", at the byte `offset`."""

    def __init__(self, offset: int, what: str) -> None:
        super().__init__(offset, what)
        self.offset = offset
        self.what = what


def check_syntax(root: Syntax, *, memories: bool) -> None:
    """Raise `OutsideSubsetError` for the first node below `root` that is outside the subset.

    With `memories`, the subset includes memories, and registers with no initial value.
    """
    declarations = _Declarations(memories)
    # slang calls these in the order of the text. One that returns `Skip` has checked all the
    # nodes below its own.
    rules: dict[SyntaxKind, Callable[[Syntax], VisitAction | None]] = {
        SyntaxKind.ModuleHeader: declarations.check_module_header,
        SyntaxKind.ImplicitAnsiPort: declarations.check_port_in_header,
        SyntaxKind.PortDeclaration: declarations.check_ports_in_body,
        SyntaxKind.DataDeclaration: declarations.check_variables,
        SyntaxKind.Declarator: declarations.check_declarator,
        SyntaxKind.ElementSelect: declarations.check_select,
        SyntaxKind.InitialBlock: declarations.check_initial,
        SyntaxKind.NetPortHeader: _check_net_type,
        SyntaxKind.NetDeclaration: _check_net_type,
        SyntaxKind.VariableDimension: _check_range,
        SyntaxKind.IntegerLiteralExpression: _check_unsized_number,
        SyntaxKind.IntegerVectorExpression: _check_based_number,
        SyntaxKind.MultipleConcatenationExpression: _check_replication,
        SyntaxKind.InvocationExpression: _check_call,
        SyntaxKind.AlwaysBlock: _check_always,
        SyntaxKind.HierarchicalInstance: _check_instance,
        SyntaxKind.ParameterValueAssignment: _check_parameters,
        SyntaxKind.AttributeSpec: _check_attribute,
    }
    unlisted = set(SyntaxKind) - _ALLOWED - rules.keys()
    root.visit(lookup_table=dict.fromkeys(unlisted, _refuse_kind) | rules)


class _Declarations:
    """The rules that need to know which memories the current module has declared."""

    def __init__(self, may_have_memories: bool) -> None:
        self._may_have_memories = may_have_memories
        self._memories: set[str] = set()

    def check_module_header(self, node: Syntax) -> None:
        self._memories.clear()
        _check_name(node, node.name)

    def check_port_in_header(self, node: Syntax) -> None:
        self._check_ports(node.header, [node.declarator])

    def check_ports_in_body(self, node: Syntax) -> None:
        self._check_ports(node.header, _without_commas(node.declarators))

    def check_variables(self, node: Syntax) -> None:
        self._check_registers(node.type, _without_commas(node.declarators))

    def check_declarator(self, node: Syntax) -> None:
        _check_name(node, node.name)
        if node.dimensions and node.name.valueText not in self._memories:
            _refuse(node, "an array")

    def check_select(self, node: Syntax) -> VisitAction | None:
        """A variable index could leave the range and give x. Only a memory may have one."""
        if _PLAIN_SELECT.fullmatch(str(node)):
            return VisitAction.Skip
        selected = node.parent
        is_of_name = selected.kind == SyntaxKind.IdentifierSelectName
        if not (is_of_name and selected.identifier.valueText in self._memories):
            _refuse(node, "a select whose index is not a plain number")
        return None

    def check_initial(self, node: Syntax) -> None:
        """An `initial` block is allowed only after a memory, which needs one for its contents."""
        if not self._memories:
            _refuse_kind(node)
        _check_statement(node.statement, SyntaxKind.AssignmentExpression)

    def _check_ports(self, header: Syntax, declarators: list[Syntax]) -> None:
        direction = header.direction.rawText
        # A port with no direction has that of the port before it.
        if direction not in ("input", "output", ""):
            _refuse(header, f"an {direction} port")
        if header.dataType.kind == SyntaxKind.RegType:
            if direction != "output":
                _refuse(header, "a reg port that is not marked as an output")
            self._check_registers(header.dataType, declarators)
        elif any(declarator.initializer for declarator in declarators):
            _refuse(header, "a default value for a port")

    def _check_registers(self, data_type: Syntax, declarators: list[Syntax]) -> None:
        """A register with an initial value is never x, so two-valued logic describes it truly."""
        if data_type.kind != SyntaxKind.RegType:
            _refuse_kind(data_type)
        for declarator in declarators:
            is_memory = bool(declarator.dimensions)
            if declarator.initializer:
                if not _is_plain_number(declarator.initializer.expr):
                    _refuse(declarator, "a reg whose initial value is not a plain number")
            elif not self._may_have_memories:
                _refuse(declarator, "a memory" if is_memory else "a reg with no initial value")
            elif is_memory:
                self._memories.add(declarator.name.valueText)


def _check_name(node: Syntax, token: Any) -> None:
    if token.rawText in _RESERVED_BY_ICARUS:
        _refuse(node, f"the name {token.rawText}, which Icarus reserves")


def _check_net_type(node: Syntax) -> None:
    if node.netType.rawText != "wire":
        _refuse(node, f"a {node.netType.rawText} net")


def _check_range(node: Syntax) -> VisitAction:
    if not _PLAIN_RANGE.fullmatch(str(node)):
        _refuse(node, "a range that is not two plain numbers")
    return VisitAction.Skip


def _check_unsized_number(node: Syntax) -> None:
    """A number with no width may stand only where the expression's width cannot matter.

    The standard gives it 32 bits, but Icarus widens the expression until it cannot overflow.
    """
    parent = node.parent
    is_distance = parent.kind in _SHIFTS and parent.right.sourceRange == node.sourceRange
    is_count = parent.kind == SyntaxKind.MultipleConcatenationExpression
    is_compared_with_name = parent.kind in _COMPARISONS and (
        parent.left.kind in _NAMES or parent.right.kind in _NAMES
    )
    only_low_bits_count = _is_whole_value(_outermost(node, _LOW_BITS_ONLY))

    digits = node.literal.rawText
    is_harmless = is_distance or is_count or is_compared_with_name or only_low_bits_count
    if not is_harmless or len(digits) > _MOST_DIGITS:
        _refuse(node, f"the number {digits} with no width")


def _check_based_number(node: Syntax) -> None:
    """A number such as 4'b10x1 needs its width. One with an x or a z may only be wired to a net.

    Tools simplify an operator on x in different ways. A wired x is tracked like an undriven net.
    """
    if not node.size.rawText:
        _refuse(node, "a number with no width")
    if _has_x_or_z(node):
        wiring = _outermost(node, {SyntaxKind.ConcatenationExpression})
        if not _is_whole_value(wiring):
            _refuse(node, "an x or a z as an operand")


def _check_replication(node: Syntax) -> None:
    count = node.expression
    if not (_is_plain_number(count) and _PLAIN_COUNT.fullmatch(str(count))):
        _refuse(node, "a replication whose count is not a plain number above 0")


def _check_call(node: Syntax) -> None:
    is_built_in = node.left.kind == SyntaxKind.SystemName
    if not (is_built_in and node.left.systemIdentifier.rawText in ("$signed", "$unsigned")):
        _refuse(node, "a call of a function or a task")


def _check_always(node: Syntax) -> None:
    """Only non-blocking assignments on one rising edge are allowed, since they cannot race."""
    timed = node.statement
    event = timed.timingControl if timed.kind == SyntaxKind.TimingControlStatement else timed
    if event.kind == SyntaxKind.EventControlWithExpression:
        event = event.expr
    if event.kind == SyntaxKind.ParenthesizedEventExpression:
        event = event.expr

    if event.kind != SyntaxKind.SignalEventExpression or event.edge.rawText != "posedge":
        _refuse(node, "an always block that is not on one rising edge")
    if event.expr.kind != SyntaxKind.IdentifierName:
        _refuse(node, "a clock that is not a plain name")
    _check_statement(timed.statement, SyntaxKind.NonblockingAssignmentExpression)


def _check_statement(node: Syntax, assignment: SyntaxKind) -> None:
    """Allow `begin`...`end`, `if`, `else` and the given kind of assignment."""
    if node.kind == SyntaxKind.SequentialBlockStatement:
        for item in node.items:
            _check_statement(item, assignment)
    elif node.kind == SyntaxKind.ConditionalStatement:
        _check_statement(node.statement, assignment)
        if node.elseClause:
            _check_statement(node.elseClause.clause, assignment)
    elif node.kind == SyntaxKind.ExpressionStatement:
        if node.expr.kind == assignment:
            return
        if node.expr.kind == SyntaxKind.AssignmentExpression:
            _refuse(node, "a blocking assignment")
        _refuse(node, "a statement that is not a plain assignment")
    elif node.kind != SyntaxKind.EmptyStatement:
        _refuse_kind(node)


def _check_instance(node: Syntax) -> None:
    if not node.decl or node.decl.dimensions:
        _refuse(node, "an instance with no name, or an array of them")
    _check_name(node, node.decl.name)
    connections = _without_commas(node.connections)
    _check_distinct([item for item in connections if item.kind == SyntaxKind.NamedPortConnection])


def _check_parameters(node: Syntax) -> VisitAction:
    """A signed number is refused, because its sign would extend it to the parameter's width."""
    assignments = _without_commas(node.parameters)
    for assignment in assignments:
        if not _PLAIN_PARAMETER.fullmatch(str(assignment)):
            _refuse(assignment, "a parameter that is not a name with a plain number or word")
    _check_distinct(assignments)
    return VisitAction.Skip


def _check_distinct(named: list[Syntax]) -> None:
    """slang cannot check this for a primitive, whose module it does not know."""
    if len({item.name.valueText for item in named}) < len(named):
        _refuse(named[0], "a port or a parameter that is given twice")


def _check_attribute(node: Syntax) -> VisitAction:
    """Simulators ignore all attributes, so none may change the logic that synthesis builds."""
    if not _HARMLESS_ATTRIBUTE.fullmatch(node.name.valueText):
        _refuse(node, f"the attribute {node.name.valueText}")
    return VisitAction.Skip


def _outermost(node: Syntax, kinds: set[SyntaxKind]) -> Syntax:
    """The largest expression around `node` that is reached through only these kinds of node."""
    while node.parent.kind in kinds:
        node = node.parent
    return node


def _is_whole_value(node: Syntax) -> bool:
    """Whether an expression is all that is assigned to something, or connected to a port."""
    parent = node.parent
    if parent.kind == SyntaxKind.SimpleSequenceExpr:
        # slang wraps both a port's connection and a call's argument in this kind, and one more.
        return bool(parent.parent.parent.kind != SyntaxKind.OrderedArgument)
    return parent.kind in _ASSIGNMENTS


def _is_plain_number(node: Syntax) -> bool:
    return node.kind in _NUMBERS and not _has_x_or_z(node)


def _has_x_or_z(number: Syntax) -> bool:
    has_base = number.kind == SyntaxKind.IntegerVectorExpression
    return bool(has_base and number.value.value.hasUnknown)


def _without_commas(separated: Iterable[Any]) -> list[Syntax]:
    return list(separated)[::2]


def _refuse(node: Syntax, what: str) -> NoReturn:
    raise OutsideSubsetError(node.sourceRange.start.offset, what)


def _refuse_kind(node: Syntax) -> NoReturn:
    """Refuse a node by the name of its kind, so that `ScopedName` becomes "a scoped name"."""
    words = re.sub(r"(?<!^)(?=[A-Z])", " ", node.kind.name).lower()
    article = "an" if words[0] in "aeiou" else "a"
    _refuse(node, f"{article} {words}")
