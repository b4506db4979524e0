"""Input that is nearly right, which gets further into a parser than noise does."""

from hypothesis import strategies as st

_EDGES = st.sampled_from([0, -1, 2**31, 2**63, 2**64 - 1, -(2**63), 1e308, "", "\0", "$a", "a.b", "x" * 300, "{{v}}"])
_SCALARS = st.none() | st.booleans() | st.floats(allow_nan=False, allow_infinity=False) | st.text(max_size=8) | _EDGES
values = st.recursive(
    _SCALARS,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text("a$.0\0", max_size=3), inner, max_size=3),
    max_leaves=5,
)


def written_with(*tokens, longest):
    """Text of these tokens. Some runs are repeated thousands of times, to show what is slower than linear."""
    run = st.lists(st.sampled_from(tokens) | st.sampled_from(tokens) | st.characters(codec="utf-8"), max_size=4)
    times = st.sampled_from([1] * 12 + [3, 70, longest // 8])
    repeated = st.builds(lambda parts, count: "".join(parts) * count, run, times)
    return st.lists(repeated, max_size=8).map(lambda runs: "".join(runs)[:longest])


@st.composite
def changed(draw, sound):
    """A sound JSON value, in which one part at most is dropped or replaced."""
    choice = draw(st.integers(0, 9))
    if choice == 0:
        return sound
    if choice == 9 or not (sound and isinstance(sound, dict | list)):
        return draw(values)
    copy = sound.copy()
    key = draw(st.sampled_from(list(sound) if isinstance(sound, dict) else range(len(sound))))
    if choice == 8:
        del copy[key]
    else:
        copy[key] = draw(changed(sound[key]))
    return copy


def damaged(sound):
    """Sound bytes, with a few places overwritten, mostly near either end."""

    def patched(data, patches):
        data = bytearray(data)
        for at, patch in patches:
            data[at % len(data) : at % len(data) + len(patch)] = patch
        return bytes(data)

    patch = st.sampled_from([b"\xff" * 4, b"\0" * 4, b"\0\0", b"\xff\xff"]) | st.binary(max_size=4)
    return st.builds(
        patched, sound, st.lists(st.tuples(st.integers(0, 44) | st.integers(-400, 400), patch), max_size=3)
    )


TARGETS = {}


def target(*strategies):
    """A function that gives generated arguments to a parser, and lets through only what is not its own refusal."""

    def declare(function):
        TARGETS[function.__name__] = function, strategies
        return function

    return declare
