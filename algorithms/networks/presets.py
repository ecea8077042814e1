"""The settings of the search that suit each kind of network, and the options that change them."""

import functools
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from algorithms.networks.checkpoint import CUSTOM, Network
from algorithms.options import MAX_SIMULATIONS, Integer, Real
from algorithms.search.all_children import MAX_SOLVER_CELLS, AllChildren
from algorithms.search.one_leaf import OneLeaf
from algorithms.search.puct import Settings
from uttt_env.errors import InputError

SEARCH_VERSION = 2  # raised when `az` plays differently, so that no kept rating outlives its search
ALPHAZERO = Settings(OneLeaf())
ALL_CHILDREN = Settings(AllChildren(), exploration=0.65, visit_bonus=0.06)
_OF_PACKAGED = {
    # Its values are so good that its policy head gains no more than its time costs.
    "packaged": ALL_CHILDREN._replace(
        expansion=AllChildren(value_temperature=0.22, policy_weight=0.0), exploration=1.0
    ),
    "packaged-v1": ALPHAZERO._replace(contempt=0.3),  # a yardstick, which never changes
}
_load_once = functools.cache(Network.load)

SimulationsOrZero = Annotated[Integer, Field(ge=0, le=MAX_SIMULATIONS)]
FirstPlayReduction = Annotated[Real, Field(ge=-2, le=2)]
Contempt = Annotated[Real, Field(ge=-0.9, le=0.9)]
ValueTemperature = Annotated[Real, Field(ge=0.001, le=1000)]
PolicyWeight = Annotated[Real, Field(ge=0, le=10)]
VirtualVisits = Annotated[Real, Field(ge=0, le=1000)]
SolverCells = Annotated[Integer, Field(ge=0, le=MAX_SOLVER_CELLS)]
VisitBonus = Annotated[Real, Field(ge=0, le=1e9)]
Leaves = Annotated[Integer, Field(ge=1, le=1024)]
GumbelMoves = Annotated[Integer, Field(ge=2, le=255)]


def search_settings(network: object, expand_all: bool | None, **options: float | None) -> Settings:
    """The network's preset, with those of `options` that are given and that its expansion has."""
    kind = (network.architecture if isinstance(network, Network) else CUSTOM).kind
    if expand_all and kind != "pattern":
        raise InputError(f"expand_all needs a pattern network, not {kind}")
    preset = ALL_CHILDREN if kind == "pattern" else ALPHAZERO
    for name, own in _OF_PACKAGED.items():
        preset = own if _is_packaged(network, name) else preset
    expansion = OneLeaf() if expand_all is False else preset.expansion
    return _with_given(preset, options | {"expansion": _with_given(expansion, options)})


def without_search(settings: Settings) -> Settings:
    """For no simulations: the network's own policy and value, and not those of the children."""
    is_plain = isinstance(settings.expansion, OneLeaf)
    return settings if is_plain else settings._replace(expansion=OneLeaf())


def _is_packaged(network: object, name: str) -> bool:
    """By its weights, so that a copy of the file, or a module that holds them, plays the same."""
    if not isinstance(network, Network):
        return False
    packaged = _load_once(name)
    return network.architecture == packaged.architecture and all(
        np.array_equal(network.tensors[key], got) for key, got in packaged.tensors.items()
    )


def _with_given(settings: Any, options: dict[str, Any]) -> Any:
    given = {key: got for key, got in options.items() if got is not None}
    return settings._replace(**{key: given[key] for key in given.keys() & settings._fields})
