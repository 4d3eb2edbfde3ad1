"""Which names a core may take."""

import re

from hwmad.errors import HwmadError
from hwmad.targets import all_targets

MAX_NAME_LENGTH = 64

# The keywords of Verilog and SystemVerilog, and the few more that Icarus and Verilator reserve.
_KEYWORDS = """
accept_on alias always always_comb always_ff always_latch and assert assign assume automatic before
begin bind bins binsof bit bool break buf bufif0 bufif1 byte case casex casez cell chandle checker
class clocking cmos config const constraint context continue cover covergroup coverpoint cross
deassign default defparam design disable dist do edge else end endcase endchecker endclass
endclocking endconfig endfunction endgenerate endgroup endinterface endmodule endpackage
endprimitive endprogram endproperty endsequence endspecify endtable endtask enum event eventually
expect export extends extern final first_match for force foreach forever fork forkjoin function
generate genvar global highz0 highz1 if iff ifnone ignore_bins illegal_bins implements implies
import incdir include initial inout input inside instance int integer interconnect interface
intersect join join_any join_none large let liblist library local localparam logic longint
macromodule mailbox matches medium modport module nand negedge nettype new nexttime nmos nor
noshowcancelled not notif0 notif1 null or output package packed parameter pmos posedge primitive
priority process program property protected pull0 pull1 pulldown pullup pulsestyle_ondetect
pulsestyle_onevent pure rand randc randcase randsequence rcmos real realtime ref reg reject_on
release repeat restrict return rnmos rpmos rtran rtranif0 rtranif1 s_always s_eventually s_nexttime
s_until s_until_with scalared semaphore sequence shortint shortreal showcancelled signed small soft
solve specify specparam static std string strong strong0 strong1 struct super supply0 supply1
sync_accept_on sync_reject_on table tagged task this throughout time timeprecision timeunit tran
tranif0 tranif1 tri tri0 tri1 triand trior trireg type typedef union unique unique0 unsigned until
until_with untyped use uwire var vectored virtual void wait wait_order wand weak weak0 weak1 while
wildcard wire with within wone wor wreal xnor xor
"""
_PORTS = r"x|y|clk|rst|framing_error|[sm]_axis_t(data|valid|ready|last)|s_axis_tuser"


def check_module_name(name: str) -> None:
    """Raise HwmadError unless every supported tool accepts `name` for a core's Verilog module."""
    primitives = [target.primitive_names for target in all_targets() if target.primitive_names]
    if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", name) or len(name) > MAX_NAME_LENGTH:
        reason = (
            f"use up to {MAX_NAME_LENGTH} ASCII letters, digits and underscores, "
            "and do not begin with a digit"
        )
    elif name in _KEYWORDS.split():
        reason = f"it is a reserved word. Try {name}_core"
    elif any(re.fullmatch(pattern, name) for pattern in (_PORTS, *primitives)):
        reason = f"a port or an FPGA primitive has that name. Try my_{name}"
    else:
        return
    raise HwmadError(f"{name!r} is not a legal module name: {reason}")
