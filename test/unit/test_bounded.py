import importlib
import pkgutil

from benchmarks.generator import generate
from xdsl_ttnn import api, bounded, hardware, opmodel
from xdsl_ttnn.opmodel.model import AnalyticalModel


def test_a_full_dict_starts_again_and_keeps_the_newest(monkeypatch):
    monkeypatch.setattr(bounded, "MAX_ENTRIES", 3)
    squares = bounded.BoundedDict()
    for number in range(10):
        squares[number] = number * number
        assert len(squares) <= 3
        assert squares[number] == number * number


def test_every_cache_keyed_by_a_model_has_a_limit():
    sizes = {}
    for package in (hardware, opmodel):
        for found in pkgutil.walk_packages(package.__path__, f"{package.__name__}."):
            if ".library" not in found.name:
                for name, member in vars(importlib.import_module(found.name)).items():
                    if hasattr(member, "cache_info"):
                        sizes[f"{found.name}.{name}"] = member.cache_info().maxsize
    assert sizes
    assert [name for name, size in sizes.items() if size is None] == []


def test_forgetting_answers_changes_no_plan(monkeypatch):
    def planned():
        monkeypatch.setattr(api, "_op_model", lambda _, chip: AnalyticalModel(chip))
        document = generate(3, 6)
        api.optimize(document)
        return api.to_text(document)

    remembering = planned()
    monkeypatch.setattr(bounded, "MAX_ENTRIES", 5)
    assert planned() == remembering
