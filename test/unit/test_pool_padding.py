"""A pool's interleaved rows keep the padding of its shards, so only tilizing may read them."""

import pytest

import xdsl_ttnn
from xdsl_ttnn import Builder


def pool_and_reshape(channels):
    builder = Builder()
    image = builder.flatten_image(builder.input((2, 16, 16, channels)))
    pooled = builder.max_pool2d(image, 2, stride=2)
    shape = 2, 8, 8, channels
    rows = pooled.tensor._replace(shape=shape)
    return builder.finish(builder.op("reshape", [pooled], rows, shape=shape))


def warnings(document):
    return [each.message for each in xdsl_ttnn.check(document)]


@pytest.mark.parametrize("channels", [3, 24, 40])
@pytest.mark.parametrize("pipeline", ["ttnn-optimizer", "ttnn-simplify", "ttnn-strip-placement"])
def test_the_checker_warns_and_each_pass_tilizes_first(channels, pipeline):
    document = pool_and_reshape(channels)
    (warning,) = warnings(document)
    assert warning.startswith("ttnn.reshape is a hazard on a card: it reads a pool's rows")
    xdsl_ttnn.run_pipeline(document, pipeline)
    assert warnings(document) == []
    assert xdsl_ttnn.compare(pool_and_reshape(channels), document)


def test_channels_that_fill_the_shards_are_no_hazard():
    assert warnings(pool_and_reshape(64)) == []
