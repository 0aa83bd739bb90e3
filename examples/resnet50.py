"""Prints a ResNet-50 as TTNN IR, with every tensor in DRAM.

Batch norms are folded into the convolutions, as a front end does for inference.
"""

from xdsl_ttnn import Builder, Document, to_text

STAGES = ((64, 3), (128, 4), (256, 6), (512, 3))  # bottleneck width, blocks
EXPANSION = 4
CLASSES = 1000


def bottleneck(b, x, name, width, stride):
    y = b.conv2d(x, width, 1, activation="relu", name=f"{name}.conv1")
    y = b.conv2d(y, width, 3, stride=stride, padding=1, activation="relu", name=f"{name}.conv2")
    y = b.conv2d(y, width * EXPANSION, 1, name=f"{name}.conv3")
    if x.shape != y.shape:
        x = b.conv2d(x, width * EXPANSION, 1, stride=stride, name=f"{name}.downsample")
    y = b.elementwise("add", y, x, name=f"{name}.add")
    return b.elementwise("relu", y, name=f"{name}.relu")


def build(batch: int = 8) -> Document:
    b = Builder()
    x = b.flatten_image(b.input((batch, 224, 224, 3), tiled=False, name="image"), name="flatten")
    x = b.conv2d(x, 64, 7, stride=2, padding=3, activation="relu", name="conv1")
    x = b.max_pool2d(x, 3, stride=2, padding=1, name="maxpool")
    x = b.to_layout(x, tiled=True, name="maxpool.tile")
    for stage, (width, blocks) in enumerate(STAGES, 1):
        for block in range(blocks):
            stride = 2 if stage > 1 and block == 0 else 1
            x = bottleneck(b, x, f"layer{stage}.{block}", width, stride)
    channels = x.shape[-1]
    x = b.reshape(x, (batch, 1, 7 * 7, channels), name="avgpool.pixels")
    x = b.reduce("mean", x, 2, name="avgpool")
    x = b.reshape(x, (batch, channels), name="avgpool.flatten")
    weight = b.parameter((channels, CLASSES), name="fc.weight")
    bias = b.parameter((CLASSES,), name="fc.bias")
    return b.finish(b.matmul(x, weight, bias, name="fc"))


if __name__ == "__main__":
    print(to_text(build()), end="")
