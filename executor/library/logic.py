"""Operations on yes and no."""

from executor.scene import Scene
from programs.catalogue import Function
from programs.operations import BOOLEAN, operation


@operation((BOOLEAN, BOOLEAN), BOOLEAN, symmetric=True, only_open=True)
def and_(scene: Scene, step: Function, first: bool, second: bool) -> bool:
    return first and second


@operation((BOOLEAN, BOOLEAN), BOOLEAN, symmetric=True, only_open=True)
def or_(scene: Scene, step: Function, first: bool, second: bool) -> bool:
    return first or second


@operation((BOOLEAN,), BOOLEAN, only_open=True)
def not_(scene: Scene, step: Function, truth: bool) -> bool:
    return not truth
