"""Random edits of a core, drawn from all of Verilog's grammar.

Most edits look as if they changed nothing, and to Yosys many do change nothing. The test is whether
a simulator agrees.

In `GRAMMAR`, <name> stands for a random alternative of another production. `a`, `o` and `q` are an
edit's input, output and register. `as_module` explains the words in capitals. Throughout, `rng` is
a `random.Random`.
"""

import re

import numpy as np

from hwmad.errors import HwmadError
from hwmad.verify.netlist.netlist import parse_netlist
from hwmad.verify.simulators.bit_parallel import simulate


def options(text):
    """The alternatives in `text`, one a line or parted by ¦. A deeper indent continues a line."""
    joined = re.sub(r"\n {12}", " ", text)
    return [line.strip() for line in joined.replace(" ¦ ", "\n").strip().splitlines()]


GRAMMAR = {
    "copy": options("""
        <net> <delay> n = a; assign o = n;
        wire n; assign <strength> <delay> n = a; assign o = n;
        <gate>
        <variable> r <start>; <process> <statement> assign o = r;
        <variable> r <start>; <variable> t <start>;
            <process> begin <statement> <other> end assign o = r;
        <function>
        <generate>
        <instance>
        <source> assign o = <mask>;
        <source> assign o = <mask>;
        <source> assign o = <mask>;
        assign o = a; <bystander>
        <lexical>
    """),
    "net": options("""
        wire ¦ wire ¦ wire signed ¦ tri ¦ wand ¦ wor ¦ triand ¦ tri0 ¦ tri1 ¦ uwire ¦ supply0
        logic
    """),
    "delay": ["", "", "", "#0", "#12", "#(12)", "#(1, 12)", "#(1:12:13)", "#1.5e1"],
    "strength": ["", "", "(weak0, weak1)", "(highz0, strong1)", "(pull1, highz0)"],
    "gate": options("""
        buf <strength> <delay> (o, a); ¦ and <delay> g(o, a, 1'b1);
        wire n; not (n, a); not (o, n);
        bufif1 (o, a, 1'b1); ¦ nmos (o, a, a); pulldown (o); ¦ wire n = a; tran (o, n);
        xor g[0:0] (o, a, 1'b0);
    """),
    "variable": options(
        "reg ¦ reg ¦ reg ¦ reg signed ¦ reg [0:0] ¦ integer ¦ time ¦ real ¦ logic ¦ bit"
    ),
    "start": ["", "= 0", "= 1'b1", "= 1'bx"],
    "process": options("""
        always @* ¦ always @* ¦ always @(*) ¦ always @(a) ¦ always @a ¦ always @(r)
        always @(a or r) ¦ always_comb
        always_latch ¦ always @(posedge a, negedge a) ¦ always #12 ¦ initial ¦ initial forever @(a)
    """),
    "statement": options("""
        r = a; ¦ r = a; ¦ r <= a; ¦ r = #12 a; ¦ #12 r = a; ¦ r <= #12 a;
        if (a) r = 1; else r = 0; ¦ if (a) r = 1;
        case (a) 0: r = 0; 1: r = 1; endcase ¦ casez (a) 1'b1: r = 1; 1'b?: r = 0; endcase
        casex (a) 1'bx: r = a; default: r = 0; endcase ¦ (* full_case *) case (a) 1: r = a; endcase
        begin : b reg u; u = a; r = u; end ¦ begin : b reg u; r = u; u = a; end ¦ repeat (2) r = a;
        begin : b integer i; for (i = 0; i < 2; i = i + 1) r = a; end ¦ fork r = a; join
        assign r = a; ¦ force r = a;
        begin : b r = a; disable b; r = ~a; end ¦ wait (a) r = a;
        begin r = 0; while (r != a) r = r + 1; end
    """),
    "other": options(
        "t = a; ¦ r = t; t = a; ¦ t = r; r = t; ¦ t <= a; r = t; ¦ ; ¦ $display; ¦ if (a) $finish;"
    ),
    "function": options("""
        function f(input v); f = v; endfunction assign o = f(a);
        function f(input v); f = a; endfunction assign o = f(1'b0);
        function automatic f; input v; if (v) f = 1; else f = 0; endfunction assign o = f(a);
        function f(input v); reg u; begin f = u; u = v; end endfunction assign o = f(a);
        reg r; task k; r = a; endtask always @* k; assign o = r;
        assign o = $signed(a); ¦ assign o = $unsigned(a); ¦ assign o = $clog2(a + 1);
        assign o = $countones(a);
    """),
    "generate": options("""
        generate if (1) assign o = a; else assign o = ~a; endgenerate
        genvar i; generate for (i = 0; i < 1; i = i + 1) begin : g assign o = a; end endgenerate
        localparam P = <literal>; generate case (P)
            0: assign o = a; default: assign o = a; endcase endgenerate
        parameter P = 0; assign o = a ^ P; ¦ specparam P = 0; assign o = a ^ P;
    """),
    "instance": options("""
        m u(a, o); MODULE m(input a, output o); <copy>
        m u(.o(o), .a(a)); MODULE m(a, o); input a; output o; <copy>
        m u(.*); MODULE m(input a, output o); assign o = a;
        m u(.a, .o); MODULE m(input a, output o); assign o = a;
        m u[0:0](a, o); MODULE m(input a, output o); assign o = a;
        m u(o, a); MODULE m(input o, output a); assign o = a;
        m u(a, o); MODULE m(inout a, inout o); assign o = a;
        m u(a, , o); MODULE m(input a, input <net> k, output o); assign o = <mask>;
        m u(.a(a), .o(o)); MODULE m(input a, input k = 0, output o); assign o = a ^ k;
        m u($signed(a), o); MODULE m(input [1:0] a, output o); assign o = a[0] ^ a[1];
        m u(a + a, o); MODULE m(input [1:0] a, output o); assign o = a[1];
        wire [1:0] n; m u(a, n); assign o = n[0] ^ n[1];
            MODULE m(input a, output signed o); assign o = a;
        m #(0) u(a, o); MODULE m #(parameter P = 1)(input a, output o); assign o = a ^ P;
        m u(a, o); defparam u.P = 1;
            MODULE m #(parameter P = 0)(input a, output o); assign o = a ^ P;
        m u(a); assign o = u.n; MODULE m(input a); wire n = a;
        m u(a, o); MODULE m(input a, output o); assign o = a; specify (a => o) = 12; endspecify
        m u(.p(a), .o(o)); MODULE m(.p(a), o); input a; output o; assign o = a;
        m (o, a); endmodule primitive m(o, a); output o; input a;
            table 0 : 0; 1 : 1; endtable endprimitive module NONE;
    """),
    "source": options("""
        wire k; ¦ wire k = <literal>; ¦ wire k = <literal>; ¦ reg k <start>; ¦ <net> k;
        (* init = 1'b0 *) wire k;
        wire k = ~a; ¦ wire k = ~a; ¦ wire [1:0] v = {a, a}; wire k = v[<literal>];
        wire [1:0] v = 0; wire k = v[a - 1];
        reg k; always @* k = 0; ¦ reg k; initial k = 0; ¦ reg k; initial #12 k = 0;
        reg w [0:1]; wire k = w[a];
        reg w [0:0]; initial w[0] = 0; wire k = w[a]; ¦ wire k = a / a; ¦ wire k = 1'b1 % a;
        wire k = k;
        wire [1:0] v = {v[0], a} + 2'd0; wire k = v[1];
        wire [1:0] v = {1'bx, a}; wire k = v + 2'd0;
        wire [1:0] v; assign v[0] = a; wire k = v < 2'd2; ¦ wire k = 1'b0; assign k = a;
        reg k = 0; assign k = a;
        reg k <start>; always @(posedge a) k <= k; ¦ wire k = "a" == 8'd97; ¦ wire k = 0.4;
        wire k = $random;
    """),
    "mask": options("""
        a ^ k ^ k ¦ a | k & 1'b0 ¦ a | k & ~k ¦ k ? a : a ¦ a + k * 1'b0 ¦ a + {k, 1'b0} ¦ a - k + k
        a ^ (k != k)
        a ^ (k !== k) ¦ {k, a} ¦ {k, a} >> 1'b0 ¦ {a, k} >> 1 ¦ a && (k || !k)
        a & ({1'b0, k} < 2'd2) ¦ 1'b1 ? a : k
        a ^ (1'b0 << k) ¦ a & &{k | 1'b1} ¦ a ** 1'b1 ¦ {{0{k}}, a} ¦ a ^ k
    """),
    "literal": options(
        "0 ¦ 1 ¦ 2 ¦ -1 ¦ 1'b0 ¦ 1'bx ¦ 1'bz ¦ 1'b? ¦ 'hx ¦ '0 ¦ 2'd7 ¦ 3'bx00 ¦ 4294967296 ¦ 1'sb1"
    ),
    "bystander": options("""
        wire n = a & ~n; ¦ initial $finish; ¦ initial force o = 0; ¦ reg r = 0; always r = ~r;
        wire n = a, bool = a;
        reg r = 0; wire c = a ^ r; always @(posedge c or negedge c) r <= ~r;
        wire n = late; wire late = a;
        wire n; wire n; ¦ event e; ¦ assign a = o; ¦ pullup (o); ¦ assign n = a; ¦ wire logic = a;
        reg r; assign r = a;
        MODULE m; reg r = 0; wire n = r & ~n; initial r = 1; ¦ MODULE m; initial force EDIT.o = 0;
        wire [3:0] n = a;
    """),
    "lexical": options(r"""
        `ifdef SYNTHESIS NL assign o = a; NL `else NL assign o = ~a; NL `endif NL
        `define A a NL assign o = `A; NL
        assign o = a; // synopsys translate_off NL assign o = 0; // synopsys translate_on NL
        wire \n//x = a; assign o = \n//x ; ¦ assign /* `x */ o = a; // #1 NL
        assign o = a // CR ^ 1'b1 NL ;
        (* keep *) wire n = a; assign o = n; ¦ assign o = a & (* src = "x" *) 1'b1;
        assign o = a; NL `timescale 1ns/1ps NL
    """),
    "register": options("""
        reg q <start>; always @(posedge clk) <store> assign o = q;
        reg q = 0; always @(posedge clk) <store> assign o = q;
        reg q = 0; <clock> always @(posedge c) q <= a; assign o = q;
        reg q = 0; <edge> q <= a; assign o = q;
        reg q = 0, t = 0; always @(posedge clk) t = a;
            always @(posedge clk) q <= t; assign o = q;
        reg q = 0, t <start>; always @(posedge clk) begin q <= a; t <= t; end
            assign o = q ^ t ^ t;
        reg q; initial q = 0; always @(posedge clk) q <= a; assign o = q;
        reg w [0:0]; initial w[0] = 0; always @(posedge clk) w[0] <= a; assign o = w[0];
    """),
    "store": options("""
        q <= a; ¦ q <= a; ¦ q = a; ¦ q <= #12 a; ¦ #12 q <= a; ¦ if (a) q <= 1'b1; else q <= 1'b0;
        q <= q ^ q ^ a;
        begin q <= ~a; q <= a; end ¦ begin q <= a; q = ~a; end ¦ if (q != a) q <= a;
        {q} <= {1'b1, a};
        case (a) 0: q <= 0; 1: q <= 1; endcase ¦ q <= @(posedge clk) a; ¦ begin : b q <= a; end
    """),
    "clock": options("""
        wire c = clk; ¦ wire c = ~~clk; ¦ wire #6 c = clk; ¦ wire n = ~a, c = clk ^ a ^ ~n;
        wire c = a ? clk : clk;
        reg c; always @* c <= clk; ¦ wire c; buf (c, clk); ¦ wire [1:0] c = {a, clk};
    """),
    "edge": options("""
        always @(negedge clk) ¦ always @(clk) ¦ always_ff @(posedge clk)
        always @(posedge clk or posedge clk)
        always @(posedge clk iff a) ¦ always @(posedge ~~clk) ¦ always @(posedge clk) @(posedge clk)
    """),
}

UNARY = ["~", "!", "-", "+", "&", "|", "^", "~&", "~|", "~^"]
BINARY = options(
    "+ ¦ - ¦ * ¦ & ¦ | ¦ ^ ¦ ~^ ¦ ^~ ¦ && ¦ || ¦ == ¦ != ¦ < ¦ <= ¦ > ¦ >= ¦ << ¦ >> ¦ <<< ¦ >>>"
)
RARE_BINARY = ["/", "%", "**", "===", "!=="]
NETS = (
    "wire [3:0] u = {x[0], x}; wire signed [3:0] s = ~u; wire signed [1:0] p = x; wire [2:5] r = u;"
)
OPERANDS = options("""
    x ¦ u ¦ s ¦ s ¦ p ¦ r ¦ s[3] ¦ s[3:1] ¦ r[3:4] ¦ u[1+:2] ¦ r[4-:2]
    3'd5 ¦ 3'sd5 ¦ 32'hffffffff ¦ 3
""")
RARE_OPERANDS = options(
    "1 ¦ 'hffffffff ¦ u[x] ¦ r[p] ¦ u[p+:2] ¦ s[4] ¦ 2'b1x ¦ 33'sh1ffffffff ¦ 2147483648"
)


def expand(text, rng):
    """Replace each <name> in `text` by one of its alternatives, until none is left."""
    return re.sub(r"<([a-z]+)>", lambda found: expand(rng.choice(GRAMMAR[found[1]]), rng), text)


def expression(rng, depth=3):
    """Operators on mixed widths and signs, nested `depth` deep, over the three bits `x`."""
    if depth == 0 or rng.random() < 0.1:
        return rng.choice(RARE_OPERANDS if rng.random() < 0.04 else OPERANDS)
    a, b, c = (expression(rng, depth - 1) for _ in range(3))
    binary = rng.choice(RARE_BINARY if rng.random() < 0.04 else BINARY)
    unary = rng.choice(UNARY)
    forms = [f"({a} {binary} {b})"] * 6
    forms += [f"({unary}{a})", f"({a} ? {b} : {c})", f"{{{a}, {b}}}", f"{{2{{{a}}}}}"]
    forms += [f"$signed({a})", f"$unsigned({a})", f"({a} >>> 2)"]
    return rng.choice(forms)


def cancelled_expression(rng):
    """An edit that is wrong wherever an expression's value is not what hwmad's reader thinks.

    It compares the expression `e` with a table `t` of the values that the reader gives it.
    """
    value = f"{NETS} wire [7:0] e = {expression(rng)};"
    module = f"module m(input [2:0] x, output [7:0] y); {value} assign y = e; endmodule"
    every_x = (np.arange(8, dtype=np.uint8)[:, None], np.arange(8))
    try:
        outputs = simulate(parse_netlist(module.encode()), {"x": every_x})
        table = outputs["y"].tobytes()
    except HwmadError:
        table = bytes(8)
    looked_up = f"wire [7:0] t = 64'h{table[::-1].hex()} >> {{x, 3'd0}};"
    return f"{value} {looked_up} assign o = a ^ (e != t);"


def as_module(body, ports):
    """The module `edit`, with this `body`, and with these `ports` before `a` and `o`.

    In the body, MODULE starts another module, NL is a new line and CR is a carriage return. EDIT
    and NONE are the names of this module and of an empty one.
    """
    # Each module `m` gets a name of its own, and so does the last instance of `m` before it.
    for index in range(body.count("MODULE"), 0, -1):
        head, _, tail = body.rpartition("MODULE m")
        head = re.sub(r"\bm( (?!.*\bm ))", rf"m{index}\1", head)
        body = f"{head} endmodule module m{index}{tail}"
    for word, text in {" NL": "\n", " CR": "\r", "EDIT": "edit", "NONE": "none"}.items():
        body = body.replace(word, text)
    return f"module edit({ports}, input a, output o);\n{body}\nendmodule\n"


def with_edit(verilog, body):
    """Bit 0 of the result of a core with ports x[2:0] and y[1:0] passes through an edit."""
    top = """module madaline(input [2:0] x, output [1:0] y);
        wire [1:0] z; inner core(x, z); edit edit(x, z[0], y[0]); assign y[1] = z[1]; endmodule"""
    inner = verilog.replace("module madaline(", "module inner(")
    return f"{inner}\n{top}\n{as_module(body, 'input [2:0] x')}"


def edit_combinational(verilog, rng):
    """The core `verilog` with a random edit in its result, and that edit's text."""
    body = cancelled_expression(rng) if rng.random() < 0.35 else expand("<copy>", rng)
    return with_edit(verilog, body), body


def edit_stream(verilog, rng):
    """The core `verilog` with a register of its handshake rewritten, and that edit's text."""
    name = rng.choice(["valid1", "valid2", "last1", "held"])
    body = expand("<register>", rng)
    instance = rf"edit edit(clk, \1, {name});"
    verilog, stores = re.subn(rf"always @\(posedge clk\)\s+{name} <= (.*);", instance, verilog)
    verilog, declarations = re.subn(rf"reg {name} = 1'h0;", f"wire {name};", verilog)
    assert stores == declarations == 1
    return verilog + as_module(body, "input clk"), body
