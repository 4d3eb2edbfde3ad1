"""Prove that a plain core's function is its model, with no plan and no certificate.

The file is read into a `SumGraph`, where additions that are equal as linear identities share their
bits. The model is then stated in the same graph, on the same inputs. If the file is right, each of
its cuts, sums and signs is already the very net that the model asks for, and so is its result.

This statement of the model is trusted, so it shares no code with `gateware/madaline.py`.
"""

from collections.abc import Sequence

from hwmad.data.encoding import Cut, Encoding
from hwmad.logic.forms import Form
from hwmad.logic.literals import TRUE, negate
from hwmad.model.layer import Layer
from hwmad.model.model import Model
from hwmad.model.network import Network
from hwmad.model.output import OutputLayout
from hwmad.verify.netlist.graph import Graph, constant, resized
from hwmad.verify.netlist.operators import Word
from hwmad.verify.netlist.sums import SumGraph, signed_terms
from hwmad.verify.proof.miter import Function


def difference_from_model(model: Model, function: Function, *, scores: bool) -> int:
    """A literal that is 1 if the result of `function`, in a `SumGraph`, is not that of `model`.

    With `scores`, the result should have the last layer's sums too.
    """
    graph = function.graph
    assert isinstance(graph, SumGraph)
    network = model.hardware

    sums = last_sums(graph, network, _cuts(graph, model.encoding, function.word))

    layout = OutputLayout.of(network, scores=scores)
    if network.readout == "argmax":
        indices = (constant(index, layout.decision_width) for index in range(len(sums)))
        wanted = first_largest(graph, list(zip(sums, indices, strict=True)))
    else:
        wanted = [_is_not_negative(total) for total in sums]
    for total in sums[: layout.scores]:
        wanted += resized(total, layout.score_width, signed=True)
    return graph.differ(function.result, resized(wanted, len(function.result), signed=False))


def _cuts(graph: SumGraph, encoding: Encoding, word: Word) -> list[int]:
    values = []
    for field, offset in zip(encoding.fields, encoding.offsets, strict=True):
        # With one more bit, any code is a signed number.
        bits = word[offset : offset + field.width]
        values.append(resized(bits, field.width + 1, signed=field.signed))

    for terms in encoding.sums:
        form = Form()
        for index, weight, shift in terms:
            form.add(signed_terms(values[index][shift:]), weight)
        values.append(graph.bits_of(form))
    return [cut_literal(graph, values[cut.field], cut) for cut in encoding.cuts]


def cut_literal(graph: Graph, code: Word, cut: Cut) -> int:
    """The signal of a `cut` on the signed number `code`, in a `graph`."""
    if cut.test == "==":
        width = max(len(code), cut.code.bit_length() + 1)
        return negate(graph.differ(resized(code, width, signed=True), constant(cut.code, width)))
    return _is_not_negative(graph.bits_of(Form.of([*signed_terms(code), (-cut.code, TRUE)])))


def last_sums(graph: SumGraph, network: Network, signals: Sequence[int]) -> list[Word]:
    """The last layer's sums in a `graph`, when the `network` has these input `signals`."""
    for layer in network.layers:
        sums = _sums(graph, layer, signals)
        signals = [_is_not_negative(total) for total in sums]
    return sums


def _sums(graph: SumGraph, layer: Layer, inputs: Sequence[int]) -> list[Word]:
    """Each unit's `w·x + b`, where x is +1 if the input's literal is 1, and -1 if it is 0."""
    sums = []
    for unit, bias in enumerate(layer.biases.tolist()):
        form = Form(constant=bias)
        connected, weights = layer.row(unit)
        for index, weight in zip(connected.tolist(), weights.tolist(), strict=True):
            form.add([(weight, inputs[index]), (-weight, negate(inputs[index]))])
        sums.append(graph.bits_of(form))
    return sums


def first_largest(
    graph: Graph, entries: Sequence[tuple[Sequence[int], Sequence[int]]], *, in_turn: bool = False
) -> Word:
    """The index of the first largest of some `entries`, each a signed value with its index.

    Neighbours meet in a `graph`, and the earlier one wins a tie. They do so in rounds, or else
    the leader meets each of the others `in_turn`. The answer is the same either way.
    """
    width = max(len(value) for value, _ in entries)
    contenders = [(resized(value, width, signed=True), list(index)) for value, index in entries]
    position = 0
    while len(contenders) > 1:
        if in_turn or position + 1 >= len(contenders):
            position = 0  # The next round begins.
        (first, first_index), (second, second_index) = contenders[position : position + 2]

        lead = Form.of(signed_terms(first))
        lead.add(signed_terms(second), -1)
        second_wins = negate(_is_not_negative(graph.bits_of(lead)))
        value = graph.choose(second_wins, second, first)
        index = graph.choose(second_wins, second_index, first_index)
        contenders[position : position + 2] = [(value, index)]
        position += 1
    return contenders[0][1]


def _is_not_negative(number: Word) -> int:
    return negate(number[-1])
