import re

import pytest
from rewrite_inputs import lifted, reread, with_call

import xdsl_ttnn
from xdsl_ttnn import Settings, TTNNError
from xdsl_ttnn.graph.record import Record

ALIASES = """
#dram = #ttnn.buffer_type<dram>
#host = #ttnn.buffer_type<system_memory>
#x = #ttnn.ttnn_layout<(d0, d1, d2, d3) -> (d0 * 1024 + d1 * 1024 + d2, d3), <1x1>,
    memref<32x2x!ttcore.tile<32x32, bf16>, #dram>, <interleaved>>
#raw = #ttnn.ttnn_layout<(d0, d1, d2, d3) -> (d0 * 192 + d1 * 3 + d2, d3), <1x1>,
    memref<12288x3xbf16, #host>>
#w = #ttnn.ttnn_layout<(d0, d1, d2, d3) -> (d0 * 576 + d1 * 576 + d2, d3), <1x1>,
    memref<18x2x!ttcore.tile<32x32, bf16>, #dram>, <interleaved>>
"""
WINDOW = (
    "batch_size = 1 : i32, dilation = array<i32: 1, 1>, groups = 1 : i32, in_channels = 64 : i32, "
    "input_height = 32 : i32, input_width = 32 : i32, kernel_size = array<i32: 3, 3>, "
    "out_channels = 64 : i32, padding = array<i32: 1, 1>, stride = array<i32: 1, 1>"
)
WORDS = {
    "X": "tensor<1x1x1024x64xbf16, #x>",
    "RAW": "tensor<64x64x3x3xbf16, #raw>",
    "W": "tensor<1x1x576x64xbf16, #w>",
    "DEVICE": '%d = "ttnn.get_device"() : () -> !ttnn.device',
}
PREPARE = (
    f'%w = "ttnn.prepare_conv2d_weights"(%raw, %d) <{{{WINDOW}, has_bias = false, '
    "input_memory_config = #ttnn.memory_config<#dram, <interleaved>>, "
    'input_tensor_layout = #ttnn.layout<tile>, weights_format = "OIHW"}> '
    ": (RAW, !ttnn.device) -> W"
)
CONST_EVAL = (
    f"func.func private @weights(%raw: RAW) -> W {{\nDEVICE\n{PREPARE}\nreturn %w : W\n}}\n"
)
CACHED = "%w = ttcore.load_cached(@weights, [%raw]) : (RAW) -> W"


def convolutions(count):
    ops = (
        f'%y{n + 1} = "ttnn.conv2d"(%y{n}, %w, %d) <{{{WINDOW}}}> '
        f': (X, W, !ttnn.device) -> X loc("conv{n}")'
        for n in range(count)
    )
    return "\n".join(ops)


def parse(text):
    return xdsl_ttnn.parse(ALIASES + re.sub(r"\b(X|RAW|W|DEVICE)\b", lambda m: WORDS[m[0]], text))


def main(*lines, count):
    body = "\n".join(lines)
    return f"func.func @main(%y0: X, %raw: RAW) -> X {{\nDEVICE\n{body}\nreturn %y{count} : X\n}}"


def local(count):
    free = '"ttnn.deallocate"(%w) <{force = false}> : (W) -> ()'
    return parse(main(PREPARE, convolutions(count), free, count=count))


def cached(count):
    return parse(CONST_EVAL + main(CACHED, convolutions(count), count=count))


def traced(count):
    wrappers = f"""
    func.func private @trace(%y0: X, %w: W) -> X {{
      DEVICE
      {convolutions(count)}
      return %y{count} : X
    }}
    func.func private @capture(%x: X, %w: W) -> X {{
      %y = call @trace(%x, %w) : (X, W) -> X
      return %y : X
    }}
    func.func private @execute() {{
      return
    }}
    """
    run = (
        f'%y{count} = "ttnn.capture_or_execute_trace"(%d, %y0, %w) '
        "<{capture_callee = @capture, execute_callee = @execute}> : (!ttnn.device, X, W) -> X"
    )
    return parse(CONST_EVAL + wrappers + main(CACHED, run, count=count))


def configure(document, number, **fields):
    """Gives one convolution a config, and leaves all else alone."""
    module = lifted(document)
    program = module.programs[0]
    index = [i for i, step in enumerate(program.steps) if step.call.kind == "conv2d"][number]
    config = Record("conv2d_config", **fields)
    call = program.steps[index].call.with_attrs(conv2d_config=config)
    module.rewrite([with_call(program, index, call), *module.programs[1:]])
    return reread(document)


def prepares(document):
    return [line for line in xdsl_ttnn.to_text(document).splitlines() if "ttnn.prepare_" in line]


def errors(document):
    return [found.message for found in xdsl_ttnn.check(document) if found.severity == "error"]


def pins(document):
    steps = (step for program in xdsl_ttnn.programs(document) for step in program.steps)
    return [step.origin.pinned for step in steps if step.call.kind == "conv2d"]


@pytest.mark.parametrize("make", [local, cached, traced])
def test_weights_follow_the_input_placement_and_the_config(make):
    document = make(1)
    overrides = Settings(override_conv2d_config="conv0=act_block_h_override#32")
    xdsl_ttnn.optimize(document, overrides)
    (prepare,) = prepares(document)
    assert "act_block_h_override = 32" in prepare
    assert errors(reread(document)) == []


@pytest.mark.parametrize("make", [local, cached])
def test_a_sharded_input_is_stated_and_shared_weights_are_cloned(make):
    document = make(2)
    xdsl_ttnn.optimize(document, Settings(override_output_layout="conv0=l1:height_sharded"))
    stated = [re.search(r"input_memory_config = (\S+ <\w+>)", p)[1] for p in prepares(document)]
    assert "#ttnn.memory_config<#l1, <height_sharded>" in stated
    assert errors(reread(document)) == []


@pytest.mark.parametrize("make", [local, cached])
@pytest.mark.parametrize("changed", [0, 1])
def test_the_unchanged_convolution_keeps_the_original(make, changed):
    document = configure(make(2), changed, act_block_h_override=64)
    assert ["act_block_h_override" in line for line in prepares(document)] == [False, True]
    assert errors(document) == []


def test_a_local_clone_is_deallocated_too():
    document = configure(local(2), 0, act_block_h_override=64)
    assert xdsl_ttnn.to_text(document).count("ttnn.deallocate") == 2


def test_consuming_the_input_needs_no_clone():
    assert len(prepares(configure(cached(2), 1, deallocate_activation=True))) == 1


@pytest.mark.parametrize("make", [local, cached])
def test_another_weights_dtype_changes_the_prepared_type(make):
    (program,) = xdsl_ttnn.programs(configure(make(1), 0, weights_dtype="bfp_bf8"))
    (call,) = (step.call for step in program.steps if step.call.kind == "conv2d")
    assert call.operands[1].dtype == "bfp_bf8"


def test_a_trace_keeps_its_signature():
    assert pins(traced(1)) == [""]
    assert all("shares its prepared weight" in reason for reason in pins(traced(2)))
    with pytest.raises(TTNNError, match="pass through a fixed signature"):
        configure(traced(1), 0, weights_dtype="bfp_bf8")


def test_only_weights_that_were_prepared_out_of_sight_pin():
    text = f"func.func @main(%y0: X, %w: W) -> X {{\nDEVICE\n{convolutions(1)}\nreturn %y1 : X\n}}"
    assert "not in sight" in pins(parse(text))[0]
    assert pins(parse(re.sub(r"\bW\b", "RAW", text))) == [""]


def test_stale_weights_are_an_error_that_planning_repairs():
    stale = CONST_EVAL.replace("layout<tile>", "layout<row_major>")
    document = parse(stale + main(CACHED, convolutions(1), count=1))
    (message,) = errors(document)
    assert "a weight that was prepared for another input placement" in message
    xdsl_ttnn.strip_placement(document)
    assert errors(reread(document)) == []
