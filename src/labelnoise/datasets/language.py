"""Tells English and Chinese, which have models of their own, from everything else."""

import re
from collections.abc import Sequence

# Frequent in English and rare in other languages, which rules out "a", "in", "is", "no" and "to".
_ENGLISH = frozenset(
    re.findall(
        r"\w+",
        """the and of that with this have has had from not you your my what which who how why when where it its for
        are were been would could should can cannot does did but they their there his she about after please""",
    )
)
_HAN = re.compile(r"[\u3400-\u9fff]")
_KANA_OR_HANGUL = re.compile(r"[\u3040-\u30ff\uac00-\ud7af]")


def detect_language(texts: Sequence[str]) -> str:
    """`en`, `zh` or `other`. A mix, or any doubt, gives `other`, which a multilingual model serves."""
    sample = [text[:500].lower() for text in texts[:: max(1, len(texts) // 1000)] if text]
    chinese = sum(bool(_HAN.search(text)) and not _KANA_OR_HANGUL.search(text) for text in sample)
    if chinese > 0.8 * len(sample):
        return "zh"
    words = [re.findall(r"[^\W\d_]+", text) for text in sample]
    english = [not _ENGLISH.isdisjoint(text) for text in words]
    # A short text may lack all those words by chance. A long one, or one with other letters, hardly will.
    foreign = sum(
        not hit and (len(text) >= 12 or not "".join(text).isascii()) for hit, text in zip(english, words, strict=True)
    )
    return "en" if sum(english) > 0.4 * len(sample) and foreign < 0.1 * len(sample) else "other"
