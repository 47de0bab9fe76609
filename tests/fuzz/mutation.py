"""Changes to an input that keep its structure, so that it gets past the first decoder."""

import json
import re

_NUMBERS = [0, 1, -1, 2, 3, 255, 1000, 2**15, 2**20, 2**31, 2**63, -(2**63) - 1, 10**30, 10**400]
_FLOATS = [0.0, -0.0, 0.5, -1.5, 1e-320, 1e-30, 1e20, 1e39, 1e308, -1e308, float("inf"), float("nan")]
_TEXTS = ["", " ", "-", "\n", "a\nb", "\0", "\u2028", "\ud800", "İ", "ﷺ", "²", "٣", "9" * 5000, "../x", "nan"]
_OTHERS = [None, True, False, [], {}, [[]], [None], [0, 0, 0], {"": {}}]
_DEEP = "<deep>"  # stands for nesting that `json.dumps` could not write
_PIECE = re.compile(r"\w+|\W")


def mutate(content, rng, words):
    """``content`` with one part of its JSON changed, or one word if it is other text."""
    text = content.decode(errors="surrogateescape")
    lines = text.splitlines() or [""]
    number = rng.randrange(len(lines))
    for before, part, after in (([], text, []), (lines[:number], lines[number], lines[number + 1 :])):
        try:
            changed = _mutate_json(json.loads(part), rng, words)
        except (ValueError, RecursionError):
            continue
        return "\n".join([*before, changed, *after]).encode(errors="surrogateescape")
    return _mutate_text(text, rng, words).encode(errors="surrogatepass")


def _mutate_json(document, rng, words):
    root = [document]
    places = list(_places(root))
    # A walk from the top reaches the few settings as often as the many words of a long list.
    parent, key = rng.choice(places) if rng.random() < 0.4 else _walk(root, rng)
    value, (other, other_key) = parent[key], rng.choice(places)
    choice = rng.random()
    if choice < 0.1 and parent is not root:
        del parent[key]
    elif choice < 0.2 and isinstance(parent, dict):
        name = rng.choice([*words, *_TEXTS, key.upper()])
        parent[name] = parent.pop(key) if rng.random() < 0.5 else _odd(rng, words)
    elif choice < 0.2 and parent is not root:
        parent[key:key] = [value] * rng.choice((1, 1, 2, 30))
    elif choice < 0.3:
        parent[key] = json.loads(json.dumps(other[other_key]))
    elif choice < 0.5:
        parent[key] = _odd(rng, words)
    else:
        parent[key] = _alike(value, rng, words)
    depth = rng.choice((20, 300, 900, 3000))
    return json.dumps(root[0], separators=(",", ":")).replace(f'"{_DEEP}"', "[" * depth + "]" * depth)


def _places(part):
    for key in _keys(part):
        yield part, key
        yield from _places(part[key])


def _walk(parent, rng):
    key = rng.choice(_keys(parent))
    return _walk(parent[key], rng) if _keys(parent[key]) and rng.random() < 0.9 else (parent, key)


def _keys(part):
    return list(part) if isinstance(part, dict) else range(len(part)) if isinstance(part, list) else ()


def _odd(rng, words):
    return rng.choice(rng.choice((_NUMBERS, _FLOATS, _TEXTS, _OTHERS, words, [*_OTHERS, _DEEP])))


def _alike(value, rng, words):
    """Another value of the same type, which no schema refuses."""
    if isinstance(value, bool):
        return not value
    if isinstance(value, int):
        return rng.choice([value + 1, value - 1, 2 * value, *_NUMBERS])
    if isinstance(value, float):
        return rng.choice([-value, 10 * value, value / 10, *_FLOATS])
    if isinstance(value, str):
        return rng.choice([rng.choice(words), rng.choice(_TEXTS), _mutate_text(value, rng, words)])
    if isinstance(value, list):
        return rng.sample(value, rng.randint(0, len(value)))
    return type(value)() if value else _odd(rng, words)


def _mutate_text(text, rng, words):
    pieces = _PIECE.findall(text)
    start = rng.randint(0, len(pieces))
    end = start + rng.choice((0, 1, 1, 2, 5))
    repeated = pieces[start:end] * rng.choice((0, 2, 3, 250))
    word = rng.choice(words)
    pieces[start:end] = rng.choice([repeated, [word], [" ", word, " "], [rng.choice(_TEXTS)]])
    return "".join(pieces)
