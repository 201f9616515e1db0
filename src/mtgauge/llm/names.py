"""Languages as a prompt names them."""

from functools import lru_cache


@lru_cache(maxsize=1024)
def language_name(tag: str) -> str:
    """`German` for `de`, and `Portuguese (Brazil)` for `pt-BR`. An unknown tag stays as it is."""
    from babel import Locale

    english = Locale("en")
    language, *rest = tag.split("-")
    if language not in english.languages:
        return tag
    parts = [english.scripts.get(part) or english.territories.get(part) or part for part in rest]
    return str(english.languages[language]) + f" ({', '.join(parts)})" * bool(parts)
