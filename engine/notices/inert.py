"""Outside text that stays text, whichever service shows it.

Chat services read mentions and markup even in what they are told is plain, no two escape alike, and some fetch a link
with no click. So what could act is swapped for a character that looks the same, or broken by one that does not show.
"""

import re

_BREAK = "\N{ZERO WIDTH SPACE}"
_JOINERS = "\N{ZERO WIDTH JOINER}\N{ZERO WIDTH NON-JOINER}"
_LOOKALIKES = str.maketrans(
    {
        "<": "\N{SINGLE LEFT-POINTING ANGLE QUOTATION MARK}",
        ">": "\N{SINGLE RIGHT-POINTING ANGLE QUOTATION MARK}",
        "*": "\N{ASTERISK OPERATOR}",
        "~": "\N{TILDE OPERATOR}",
        "|": "\N{DIVIDES}",
        "`": "\N{MODIFIER LETTER GRAVE ACCENT}",
    }
)
_EMPHASIS = re.compile(r"(?<![^\W_])_|_(?![^\W_])")
# After a mention's sign, inside "](", "://" and a mail header's "=?", and after the dot of a host's name or number.
_JOINTS = re.compile(r"[@#&](?=\S)|^#|\](?=[(\[:])|:(?=/)|=(?=\?)|(?<=\w)\.(?=[^\W\d]{2}|\d+\.\d+\.\d)", re.MULTILINE)


def text(given: str) -> str:
    lines = (each.expandtabs(4) for each in given.splitlines())
    shown = "\n".join("".join(map(_printable, each)) for each in lines).translate(_LOOKALIKES)
    return _JOINTS.sub(rf"\g<0>{_BREAK}", _EMPHASIS.sub("\N{MODIFIER LETTER LOW MACRON}", shown))


def line(given: str, longest: int) -> str:
    whole = " ".join(given.split())
    return text(whole if len(whole) <= longest else f"{whole[: longest - 1]}…")


def _printable(character: str) -> str:
    return character if character.isprintable() or character in _JOINERS else " "
