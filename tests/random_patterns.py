"""Seeded random regular expressions, and texts that they are likely to match in."""

LITERALS = [*"aaabbsS1 é", r"\n", r"\.", r"\x61", r"\x{1F600}", r"\u00e9", "-", "k"]
CLASSES = [".", r"\s", r"\S", r"\w", r"\W", r"\d", r"\h", r"\p{L}", r"\P{Ll}", r"\p{^Latin}"]
MEMBERS = [*"abs1 é^", "a-k", "A-Z", r"\n", r"\-", r"\]", "[:alpha:]", "[:^punct:]", *CLASSES]
ANCHORS = ["^", "$", r"\A", r"\z", r"\b", r"\B"]
QUANTIFIERS = ["?", "*", "+", "{2}", "{1,3}", "{,2}", "{2,}", "{0,1}"]
FLAGS = {"oniguruma": ["i", "m", "-i", "x"], "fancy_regex": ["i", "m", "s", "-i", "U"]}
TEXT = "aaaabbbssSA11  \n\n.-éÉ²ſK😀"


def random_text(rng):
    return "".join(rng.choices(TEXT, k=rng.randint(1, 10)))


def random_pattern(rng, syntax, depth=2):
    branches = (
        "".join(_item(rng, syntax, depth) for _ in range(rng.choice([0, *[1, 1, 2, 2, 3] * 4])))
        for _ in range(rng.choice([1, 1, 2, 3]))
    )
    return "|".join(branches)


def _item(rng, syntax, depth):
    roll = rng.random()
    if roll < 0.08:
        return rng.choice(ANCHORS)
    if roll < 0.1:
        return f"(?{rng.choice(FLAGS[syntax])})" + rng.choice(CLASSES)
    if roll < 0.2:
        body = rng.choice([_single(rng)] * 4 + [_single(rng) + _single(rng), "^", "a|$"])
        return f"(?{rng.choice(['=', '!', '<=', '<!'])}{body})"
    if roll < 0.4 and depth:
        opening = rng.choice(["", "?:", "?:", "?:", "?>", f"?{rng.choice(FLAGS[syntax])}:"])
        atom = f"({opening}{random_pattern(rng, syntax, depth - 1)})"
    else:
        atom = _single(rng)
    if atom == " " or rng.random() < 0.5:
        return atom
    return atom + rng.choice(QUANTIFIERS) + rng.choice(["", "", "", "?", "+"])


def _single(rng):
    return rng.choice([rng.choice(LITERALS)] * 3 + [rng.choice(CLASSES), _bracket(rng)])


def _bracket(rng):
    body = "".join(rng.sample(MEMBERS, rng.randint(1, 3))).lstrip("^") or "b"
    if rng.random() < 0.2:
        body += rng.choice(["", "&&"]) + _bracket(rng)
    return f"[{rng.choice(['', '^'])}{body}]"
