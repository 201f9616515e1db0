"""Languages as a prompt names them."""

from functools import lru_cache


@lru_cache(maxsize=1024)
def language_name(tag: str) -> str:
    """`Portuguese (Brazil)` for `pt-BR`, and `Catalan (Valencian)` for `ca-valencia`.

    An unknown tag stays as it is.
    """
    from babel import Locale

    english = Locale("en")
    language, *rest = tag.split("-")
    if language not in english.languages:
        return tag
    names = {**english.scripts, **english.territories}
    parts = [names.get(part) or english.variants.get(part.upper()) or part for part in rest]
    name = str(english.languages[language])
    return f"{name} ({', '.join(parts)})" if parts else name
