"""Recognises commands and program code, which a translation rightly leaves as they are."""

import regex

MARKED = regex.compile(r"`[^`'\n]{1,500}`|<(code|kbd|tt|pre)>[^<]{0,500}</\1>")
QUOTED = regex.compile(r"\"[^\"\n]{0,500}\"|(?<!\w)['`][^'\n]{0,500}'")
FUNCTION_WORD = regex.compile(
    """an|and|are|at|be|been|but|by|can|cannot|could|does|for|from|has|have|if|in|into|is|it|its|may
    |must|no|not|of|on|or|should|than|that|the|this|to|was|were|when|while|will|with|without|you
    |your|der|die|das|und|ist|nicht|mit|le|la|les|des|est|et|pas|el|los|que|una|il|di""",
    regex.VERBOSE,
)
"""These words join a sentence, and a command has them only inside quotes."""
COMMAND = regex.compile(
    r"""(?:[$>] \s | [A-Z]:\\\S*> | \.{1,2}/ | (?:
    sudo|apt|apt-get|dnf|yum|pacman|zypper|apk|brew|snap|flatpak|winget|choco|git|hg|svn|gh|pip3?
    |pipx|uv|conda|poetry|python3?|npm|npx|pnpm|yarn|cargo|rustup|gem|mvn|gradle|dotnet|cmake
    |docker|podman|kubectl|helm|terraform|ansible|aws|az|gcloud|systemctl|journalctl|ssh|scp|rsync
    |curl|wget|chmod|chown|mkdir|cd|ls|cp|mv|rm|grep|sed|awk|adb|php|ffmpeg|openssl|gpg|ufw
    |nmcli|virsh) \s
    | (?:make|go|bundle|composer|flutter|rails|ng)\s(?:install|clean|build|run|test|mod|get|exec|new
    |generate|require|create|pub)\b)""",
    regex.VERBOSE,
)
"""It matches a prompt, or a well-known program whose arguments may all be plain words."""
STATEMENT = regex.compile(
    r"""import\s[\w.]+\sas\s\w+$ | from\s[\w.]+\simport\s | import\s.{1,200}\sfrom\s['"]
    | (?:SELECT|UPDATE|DELETE|INSERT|CREATE|ALTER|DROP|GRANT)\s.{0,500}
      \b(?:FROM|SET|INTO|TABLE|ON)\s
    | (?:for|if|while|def|with)\s.{0,200}
      (?:\w\(.{0,200}\)(?:\sas\s\w+)?:|[{}]$|;\s*(?:do|then)\b)""",
    regex.VERBOSE,
)
SYNTAX = regex.compile(
    r"^\[?--?\p{L}|^\[|^~?/\w|^\$[\w({]|^[|&<>]{1,2}$|="
    r"|\w\((?!s\))|::|->|^[{}]$|\);$"
)
"""It marks a token as an option, a path, a variable, an operator or a call."""


def without_code(text: str) -> str:
    """Return the text without what its markup calls code."""
    return MARKED.sub(" ", text)


def is_code(text: str) -> bool:
    """Say whether each line is a command or a statement, and not a sentence about one."""
    return all(_is_code_line(line.strip()) for line in text.splitlines() if line.strip())


def _is_code_line(line: str) -> bool:
    if STATEMENT.match(line):
        return True
    tokens = QUOTED.sub(" ", line).split()
    if any(map(FUNCTION_WORD.fullmatch, tokens)) or not all(map(str.isascii, tokens)):
        return False
    if COMMAND.match(line):
        return True
    syntax = sum(SYNTAX.search(token) is not None for token in tokens)
    # A message starts with a capital, or with the name of its program and a colon.
    is_message = line[0].isupper() or any(token.endswith(":") for token in tokens[:2])
    return syntax >= (len(tokens) / 2 if is_message else max(1, len(tokens) / 5))
