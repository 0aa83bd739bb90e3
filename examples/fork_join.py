"""Prints the smallest graph worth planning, a fork and its join, as TTNN IR in DRAM."""

from xdsl_ttnn import Builder, Document, to_text


def build() -> Document:
    b = Builder()
    x = b.input((2048, 512), name="x")
    fork = b.elementwise("relu", x, name="fork")
    long = b.matmul(fork, b.parameter((512, 512), name="weight"), name="project")
    long = b.elementwise("gelu", long, name="gelu")
    join = b.elementwise("add", long, fork, name="join")
    return b.finish(b.elementwise("tanh", join, name="out"))


if __name__ == "__main__":
    print(to_text(build()), end="")
