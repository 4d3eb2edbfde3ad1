"""Put faults into the text of a scanning core, and judge a proof's verdict on it in Icarus.

The faults are like those of `tests.faults`.
"""

import re

from hwmad.export.companions import companion_files
from tests import faults
from tests.hdl import icarus

_NUMBER = r"(?<=')s?(?P<base>[hd])(?P<digits>[\da-f]+)"


def _edit(verilog, rng, lines, pattern, change):
    """Change one match of `pattern`, in a statement that matches `lines`."""
    finder = re.compile(pattern)
    places = [
        found
        for statement in re.finditer(rf"(?m)^ +(?!//)(?:{lines}).*$", verilog)
        for found in finder.finditer(verilog, *statement.span())
    ]
    found = rng.choice(places)
    return verilog[: found.start()] + change(found) + verilog[found.end() :]


def _flip_lowest_bit(number):
    base = 16 if number["base"] == "h" else 10
    return f"h{int(number['digits'], base) ^ 1:x}"


def change_a_tap(verilog, rng):
    """A tap reads another cut's line."""
    lines = sorted(set(re.findall(r"\bcut\d+_line\d+\b", verilog)))
    return _edit(
        verilog, rng, r"wire tap\d+ =", r"cut\d+_line\d+(\[\d+\])?", lambda _: rng.choice(lines)
    )


def change_a_delay(verilog, rng):
    """A delay line is read one word early."""
    pattern = r"(_line\d+)\[([1-9]\d*)\]"
    return _edit(verilog, rng, "wire|always", pattern, lambda at: f"{at[1]}[{int(at[2]) - 1}]")


def change_a_counter(verilog, rng):
    """A number that the position counter is compared with, or takes, is off by one."""
    return _edit(verilog, rng, r"(?:wire|always|else).*\bscan_", _NUMBER, _flip_lowest_bit)


def change_a_start(verilog, rng):
    """A number beside an accumulator is off by one."""
    return _edit(
        verilog, rng, r"(?:wire|always|else).*\b(?:sum|total)\d", _NUMBER, _flip_lowest_bit
    )


def narrow_an_accumulator(verilog, rng):
    """An accumulator's top bit is never set."""
    top, name = rng.choice(re.findall(r"reg (?:signed )?\[(\d+):0\] (sum\d+) =", verilog))
    mask = f"{int(top) + 1}'d{(1 << int(top)) - 1}"
    return re.sub(rf"\b{name} <= (.*);", rf"{name} <= (\1) & {mask};", verilog)


def change_a_tie(verilog, rng):
    """In a plain argmax, the later class wins a tie."""
    return _edit(verilog, rng, "wire argmax", " > ", lambda _: " >= ")


def change_a_flag(verilog, rng):
    """A flag is read one stage early."""
    pattern = r"(window_\w+_q)([2-9])\b(?! <?=)"
    return _edit(verilog, rng, "wire|always|else", pattern, lambda at: f"{at[1]}{int(at[2]) - 1}")


def drop_a_reset(verilog, rng):
    """A register of the control is not reset."""
    return _edit(verilog, rng, "always", r"\(rst\)(?= (?!cut|quantity|sum))", lambda _: "(1'b0)")


def drop_an_enable(verilog, rng):
    """A register goes on through a stall, or without a beat."""
    return _edit(verilog, rng, "always|else", r"(?<=if \()(en|take)\b", lambda _: "1'b1")


FAULTS = {
    "tap": change_a_tap,
    "delay": change_a_delay,
    "counter": change_a_counter,
    "start value": change_a_start,
    "accumulator width": narrow_an_accumulator,
    "tie-break": change_a_tie,
    "flag": change_a_flag,
    "reset": drop_a_reset,
    "enable": drop_an_enable,
    "LUT bit": faults.flip_a_lut_bit,
    "gate": faults.change_a_gate,
}


def last_output(folder, manifest, stream, port):
    """What Icarus shows on a `port` on the last clock of a `stream`, for the core in `folder`."""
    ports = [each for each in manifest.ports if each.name != "clk"]
    lines = ["module bench;", "reg clk = 0;"]
    for each in ports:
        lines.append(
            f"{'reg' if each.name in stream else 'wire'} [{each.width - 1}:0] {each.name};"
        )
    pins = ", ".join(f".{each.name}({each.name})" for each in manifest.ports)
    lines += [f"{manifest.name} core({pins});", "initial begin"]
    for values in zip(*stream.values(), strict=True):
        lines += [f"{name} = 'h{value:x};" for name, value in zip(stream, values, strict=True)]
        lines.append(f'#5 $display("%h", {port}); clk = 1; #5 clk = 0;')
    (folder / "bench.v").write_text("\n".join([*lines, "end", "endmodule"]))
    (folder / "cells.v").write_text(companion_files(manifest, []).get("madaline.vlib", ""))
    shown = icarus(folder, "bench.v", manifest.verilog_file, "cells.v").stdout
    return int(shown.split()[-1], 16)
