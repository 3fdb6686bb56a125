"""Keeps names and other users' text as text in each format. Jinja does the same for HTML."""

import re
import unicodedata

_LATEX = {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    '"': r"\texttt{\char34}",
    "`": r"\textasciigrave{}",
    "±": r"$\pm$",
    "†": r"$^\dagger$",
    "‡": r"$^\ddagger$",
    **{character: "\\" + character for character in "&%$#_{}"},
}
_ACCENTS = "\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0327"
_LAST_LATIN = "\u017f"


def one_line(text: str) -> str:
    """Without line breaks and control codes, which would break a table or drive a terminal."""
    return "".join(character if character.isprintable() else " " for character in text)


def markdown(text: str) -> str:
    return re.sub(r"[\\`*_\[\]<>|~&#$]", r"\\\g<0>", one_line(text))


def latex(text: str) -> str:
    escaped = "".join(_latex_character(character) for character in unicodedata.normalize("NFC", one_line(text)))
    return re.sub(r"-(?=-)", "-{}", escaped)


def _latex_character(character: str) -> str:
    if character in _LATEX:
        return _LATEX[character]
    letter, *accents = list(unicodedata.normalize("NFD", character))
    accented = letter.isascii() and character <= _LAST_LATIN and all(accent in _ACCENTS for accent in accents)
    if accented or character in "ßæÆøØœŒłŁ":
        return character
    # pdflatex stops at a character that it has no glyph for. XeLaTeX and LuaLaTeX define \Umathchar.
    return rf"{{\ifdefined\Umathchar {character}\else[U+{ord(character):04X}]\fi}}"
