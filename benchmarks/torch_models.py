"""Hugging Face models as the importer takes them: pretrained, or small and with seeded weights."""

import torch
import transformers
from transformers.integrations.executorch import TorchExportableModuleWithStaticCache

TEXT = (
    "The chip is a grid of cores, each with a small and fast memory of its own, beside a large and "
    "slow one that all of them share. A model is fast when its tensors stay close to the cores. "
)
CACHE_LENGTH = 128
_NARROW = {
    "hidden_size": 64,
    "num_hidden_layers": 1,
    "num_attention_heads": 2,
    "intermediate_size": 96,
}
_SMOLLM = "HuggingFaceTB/SmolLM2-135M-Instruct"
_SMALL_LLAMA = transformers.LlamaConfig(**_NARROW, num_key_value_heads=1, vocab_size=256)

# By name: the class, the pretrained model, and the config of a small one.
MODELS = {
    "resnet-50": (
        "AutoModelForImageClassification",
        "microsoft/resnet-50",
        transformers.ResNetConfig(
            embedding_size=32, hidden_sizes=[64, 128], depths=[1, 1], num_labels=40
        ),
    ),
    "vit-base": (
        "AutoModelForImageClassification",
        "google/vit-base-patch16-224",
        transformers.ViTConfig(**_NARROW, image_size=32, num_labels=40),
    ),
    "bert-base": (
        "AutoModel",
        "google-bert/bert-base-uncased",
        transformers.BertConfig(**_NARROW, vocab_size=256),
    ),
    "distilgpt2": (
        "AutoModelForCausalLM",
        "distilbert/distilgpt2",
        transformers.GPT2Config(
            n_embd=64, n_layer=1, n_head=2, vocab_size=256, bos_token_id=0, eos_token_id=0
        ),
    ),
    "smollm2-prefill": ("AutoModelForCausalLM", _SMOLLM, _SMALL_LLAMA),
    "smollm2-decode": ("AutoModelForCausalLM", _SMOLLM, _SMALL_LLAMA),
}


def build(name, pretrained=True, batch=1, seed=0):
    """A model in float32, and its inputs by keyword. Another seed gives other inputs."""
    kind, source, config = MODELS[name]
    loader = getattr(transformers, kind)
    torch.manual_seed(0)
    model = loader.from_pretrained(source) if pretrained else loader.from_config(config)
    model = model.float().eval()
    torch.manual_seed(seed)
    if "Image" in kind:
        return model, {"pixel_values": image(batch, 224 if pretrained else 32)}
    if pretrained:
        text = transformers.AutoTokenizer.from_pretrained(source)(TEXT * 2)["input_ids"]
        ids = torch.tensor([text[seed + user :][:32] for user in range(batch)])
    else:
        ids = torch.randint(256, (batch, 32))
    if name.endswith("decode"):
        return _decode_step(model, ids)
    model.config.use_cache = False
    mask = torch.ones_like(ids)
    mask[:, -3:] = 0
    return model, {"input_ids": ids} | ({"attention_mask": mask} if kind == "AutoModel" else {})


def image(batch, side):
    """Noise with a photograph's spectrum, in which coarse detail is the strongest."""
    octaves = (torch.randn(batch, 3, 2**octave, 2**octave) * 0.7**octave for octave in range(1, 7))
    return sum(torch.nn.functional.interpolate(each, side, mode="bicubic") for each in octaves)


def _decode_step(model, ids):
    """The step for the last token, with those before it in a static cache."""
    model.config.use_cache = model.generation_config.use_cache = True
    model.generation_config.cache_implementation = "static"
    step = TorchExportableModuleWithStaticCache(model, len(ids), CACHE_LENGTH).eval()
    positions = torch.arange(ids.shape[1])
    with torch.no_grad():
        step(input_ids=ids[:, :-1], cache_position=positions[:-1])
    return step, {"input_ids": ids[:, -1:], "cache_position": positions[-1:]}
