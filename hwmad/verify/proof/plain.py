"""Prove that a plain core's function is its model, with no plan and no certificate.

The file is read into a `SumGraph`, where additions that are equal as linear identities share their
bits. The model is then stated in the same graph, on the same inputs. If the file is right, each of
its cuts, sums and signs is already the very net that the model asks for, and so is its result.

This statement of the model is trusted, so it shares no code with `gateware/madaline.py`.
"""

from collections.abc import Sequence

from hwmad.data.encoding import Encoding
from hwmad.logic.forms import Form
from hwmad.logic.literals import TRUE, negate
from hwmad.model.model import Model
from hwmad.model.network import Layer
from hwmad.model.output import OutputLayout
from hwmad.verify.netlist.graph import constant, resized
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

    signals = _cuts(graph, model.encoding, function.word)
    for layer in network.layers:
        sums = _sums(graph, layer, signals)
        signals = [_is_not_negative(total) for total in sums]

    layout = OutputLayout.of(network, scores=scores)
    is_argmax = network.readout == "argmax"
    wanted = _argmax(graph, sums, layout.decision_width) if is_argmax else signals
    for total in sums[: layout.scores]:
        wanted += resized(total, layout.score_width, signed=True)
    return graph.differ(function.result, resized(wanted, len(function.result), signed=False))


def _cuts(graph: SumGraph, encoding: Encoding, word: Word) -> list[int]:
    signals = []
    for cut in encoding.cuts:
        field = encoding.fields[cut.field]
        offset = encoding.offsets[cut.field]
        # With one more bit, any code is a signed number.
        code = resized(word[offset : offset + field.width], field.width + 1, signed=field.signed)
        if cut.test == "==":
            signals.append(negate(graph.differ(code, constant(cut.code, len(code)))))
        else:
            excess = graph.bits_of(Form.of([*signed_terms(code), (-cut.code, TRUE)]))
            signals.append(_is_not_negative(excess))
    return signals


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


def _argmax(graph: SumGraph, sums: Sequence[Word], index_width: int) -> Word:
    """The index of the first largest sum. Neighbours meet, and the earlier one wins a tie."""
    width = max(map(len, sums))
    contenders = [
        (resized(total, width, signed=True), constant(index, index_width))
        for index, total in enumerate(sums)
    ]
    position = 0
    while len(contenders) > 1:
        if position + 1 >= len(contenders):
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
