"""Questions of structures that no training set has."""

import random

import mgn
from mgn.synthesis.descriptions import MATCHING, SPATIAL, Hop
from mgn.synthesis.families import COUNT_COMPARISONS, Family
from mgn.synthesis.questions import ask_about


def chain_of(hops):
    """Such as "ms": the same as the thing that is left of another."""
    return (Hop({"s": SPATIAL, "m": MATCHING}[hops[0]], chain_of(hops[1:])),) if hops else ()


def questions_of(families, scenes):
    asked = ask_about(scenes.values(), families, 2, mgn.CLEVR, random.Random("new structures"))
    return [
        mgn.Question(one.text, number, one.scene.image_index, answer=one.answer, program=one.program)
        for number, one in enumerate(asked)
    ]


def asking(plans):
    families = [Family("new", asks, (plan,)) for plan in plans for asks in ("count", "exist")]
    return families + [Family("new", "query", (plan,), "color") for plan in plans]


def new_structures(scenes):
    """Chains that are deeper than CLEVR's, and pairings that neither CLEVR nor CLOSURE has."""
    paired = asking([chain_of("m") + chain_of("m")])
    for hops in (("m", "m"), ("m", "s"), ("ss", "s")):
        paired += [Family("new", asks, tuple(map(chain_of, hops))) for asks in ("either", *COUNT_COMPARISONS)]
    groups = {
        "deeper chains": asking(list(map(chain_of, ("ssss", "sssss", "mss", "ssm", "sms", "mm")))),
        "new pairings": paired,
        # "left of the A that is behind the B and the same color as the C" may also say that of the A.
        "two readings": asking([chain_of("ss") + chain_of("m")]),
    }
    return {name: questions_of(families, scenes) for name, families in groups.items()}
