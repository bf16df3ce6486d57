"""Masks credentials in everything that Foldline derives from turns or sends to a model.

A secret is recognized by its vendor's prefix, by the name that it is given or by its place in a URL. Looking random is
not enough, because ids and hashes look random too, and an agent needs them.
"""

import re
from collections.abc import Callable, Iterator
from itertools import chain
from typing import NamedTuple

from foldline_core.language.lexicon import LANGUAGES, UNSPACED, WORDS, any_pattern, any_word
from foldline_core.language.word_file import PasswordWords

MASK = "[secret]"
ERASED = "[erased]"
"""What stands in the place of a text that the caller erased."""

# These lengths were set by hand. Looser ones mask ordinary words and ids, and stricter ones let secrets through.
QUESTION_CHARS = 100
"""How much of a question's end is searched for a request for a password."""
ANSWER_CHARS = 60
"""A longer answer to such a question is not taken for a bare password."""
SHORTEST_TOKEN_CHARS = 8
DIGITLESS_TOKEN_CHARS = 20
"""The shortest value after a name such as `token=` that is masked, with a digit in it and without one."""
SHORTEST_WORD_CHARS = 6
"""A shorter plain word after "the password is" is taken for a remark about the password."""

# Each vendor's key format, by the lower-case text of which a match must contain one.
_VENDOR_KEYS = {
    ("sk-",): r"sk-(?=[\w-]{0,60}[0-9A-Z])[\w-]{20,}",
    ("k_live_", "k_test_", "whsec_"): r"(?:[sr]k_(?:live|test)|whsec)_[A-Za-z0-9]{16,}",
    ("ghp_", "gho_", "ghu_", "ghs_", "ghr_", "github_pat_"): r"(?:gh[pousr]_[A-Za-z0-9]{20,}|github_pat_\w{22,})",
    ("glpat-", "pypi-age"): r"(?:glpat-|pypi-AgE)[\w-]{20,}",
    ("xox", "xapp-"): r"(?:xox[abeprs]|xapp)-\d[\w-]{10,}",
    ("akia", "asia", "ltai"): r"(?:A[KS]IA[A-Z0-9]{16}|LTAI[A-Za-z0-9]{12,20})\b",
    ("aiza", "ya29.", "gocspx-"): r"(?:AIza|ya29\.|GOCSPX-)[\w-]{24,}",
    ("hf_", "npm_", "gsk_", "xai-", "pplx-", "r8_"): r"(?:hf_|npm_|gsk_|xai-|pplx-|r8_)[A-Za-z0-9]{30,}",
    ("shpat_", "dop_v1_", "dapi"): r"(?:shpat_|dop_v1_|dapi)[a-f0-9]{32,}",
    ("sg.",): r"SG\.[\w-]{16,}+\.[\w-]{16,}",
    ("eyj",): r"eyJ[\w-]{8,}+\.eyJ[\w-]{4,}+\.[\w-]*",
}
# In JSON text a new line is the two characters `\n`, and a key may start right after them.
_START = r"(?:(?<![\w-])|(?<=\\[nrt]))"
_PASSWORD = any_pattern(chain.from_iterable(WORDS.secrets.password_names.values()))
_TOKEN = any_pattern(chain.from_iterable(WORDS.secrets.token_names.values()))
# An environment variable such as `STRIPE_KEY=` with a long value.
_SETTING = r"(?<=[A-Z])(?<!PUBLIC)(?<!CACHE)(?<!IDEMPOTENCY)_KEY(?==[\"']?[\w+/-]{20})"
_NAME_HINTS = (*WORDS.secrets.password_names, *WORDS.secrets.token_names, "_key")
# A value in escaped double quotes (JSON inside JSON), in double quotes, in single quotes, or bare.
_VALUE = (
    r"""(?:\\"(?P<nested>(?:[^"\\\n]|\\\\\\?.){1,4096}+)\\"|"(?P<double>(?:[^"\\\n]|\\.){1,4096}+)"|'(?P<single>[^'\n]{1,4096}+)'"""
    r"""|(?P<bare>[^\s"'`\\,;&<>(){}\[\]\u2000-\U0010ffff]++(?:[;&][\w!@#$%^*]++(?![=(:-]))*+)(?![(\[{]))"""
)
# Prefixes of tokens that are not credentials, such as `page_token` and `eos_token`.
_CURSOR = re.compile(r"(?:page|next|continuation|cursor|sync|idempotency|pagination|[be]os|pad)[_-]?$", re.IGNORECASE)
_PLACEHOLDER = re.compile(r"\$\{?[A-Z_]+\}?|\{.*\}|<.*>|%\(?\w*\)?s|[*x.…]+|\[secret\]")
# Source code in the place of a value: a keyword, a type, an attribute or another variable.
_CODE = re.compile(
    r"(?i:none|null|nil|true|false|str|string|bytes|required|optional|undefined|await|new|yes|no)"
    r"|[A-Za-z_]+(?:\.[A-Za-z_]\w*)+|[A-Za-z_]*(?i:pass|pwd|secret|token|key)[A-Za-z_]*"
)

_VAGUE_NAMES = frozenset(WORDS.password.vague_names)
_PREPOSITIONS = frozenset(WORDS.password.prepositions)
_STATES = frozenset(WORDS.password.states)
_ADJECTIVE = re.compile(f"[a-z]+{any_word(WORDS.password.state_endings)}")
_DIGIT_OR_SYMBOL = re.compile(r"[\d@#$%^&*!]")
# An email address, a URL, a path, a date, a time, or a value that is already masked.
_NOT_A_PASSWORD = re.compile(r"[\w.+-]+@[\w-]+\.[\w.]+|\w+://.*|[/~].*|[\d:/.-]+[:/.-]\d+|\d+[ap]m|\[secret.*")
_WORDS_FOLLOW = re.compile(r" [a-z]+\b(?![:=])")
_YEAR = re.compile(r"(?:19|20)\d\d")
_LETTERS_AND_DIGITS = re.compile(r"(?<![!-~])(?=[!-~]*\d)(?=[!-~]*[A-Za-z])[!-~]{6,64}(?<![.,;])")
_PASSWORD_NAMES = tuple(WORDS.password.names)
_ENDS_CLAUSE = re.compile(r"[.,;]?(?:\n|$)|[.,;] ")


class _Rule(NamedTuple):
    hints: tuple[str, ...]
    """Lower-case strings, one of which every match contains. Checking for them is far faster than the pattern."""
    pattern: re.Pattern[str]
    replacement: str | Callable[[re.Match[str]], str]


def _mask_named(match: re.Match[str]) -> str:
    """Mask the value of a `name = value` match, unless it is a placeholder, source code or prose."""
    group = match.lastgroup or ""
    value, bare = match[group], group == "bare"
    if _PLACEHOLDER.fullmatch(value) or (bare and len(value) < 100 and _CODE.fullmatch(value)):
        return match[0]
    if match["password"]:
        is_short_word = value.rstrip(".:").isalpha() and len(value) < SHORTEST_WORD_CHARS
        is_prose_or_code = bare and match["sign"].endswith(" ") and is_short_word
        # In "Forgot password: nothing arrives", the word starts a sentence.
        starts_sentence = (
            bare and match["sign"] == ": " and value.isalpha() and _WORDS_FOLLOW.match(match.string, match.end())
        )
        if is_prose_or_code or starts_sentence:
            return match[0]
    else:
        shortest = SHORTEST_TOKEN_CHARS if re.search(r"\d", value) else DIGITLESS_TOKEN_CHARS
        if (
            len(value) < shortest
            or " " in value
            or _CURSOR.search(match.string, max(0, match.start() - 16), match.start())
        ):
            return match[0]
    # A number in JSON has to become a string, or the document would no longer parse.
    quote = match["quote"] if bare and value.isdigit() else ""
    start, end = (edge - match.start() for edge in match.span(group))
    return f"{match[0][:start]}{quote}{MASK}{quote}{match[0][end:]}"


def _rule(hints: tuple[str, ...], pattern: str, replacement: str | Callable[[re.Match[str]], str]) -> _Rule:
    return _Rule(hints, re.compile(pattern, re.ASCII), replacement)


def _sentence_rule(words: PasswordWords) -> _Rule:
    """Build the rule for "my password for the bank is …" in one language. It allows Markdown around the name."""
    names = words.names + words.vague_names
    gap = "" if re.match(f"[{UNSPACED}]", words.links[0]) else " "
    qualifier = rf"(?: (?:{any_word(words.qualifiers)})(?: [^\s,;]{{1,40}}(?<![.!?])){{1,4}}?)??"
    linking_word = rf"(?:{gap or ' ?'}|(?='))(?:{any_word(words.links + words.prepositions)})[:：]?{gap}"
    link = rf"(?P<link>{linking_word}|[*_]{{0,2}} ?[:：=][*_]{{0,2}})"
    quoted = r"""["'`“‘«「](?P<quoted>[^"'`”’»」\n]{4,64}+)["'`”’»」]"""
    bare = rf"""[*]{{0,2}}(?P<bare>[^\s"'`\\(\[{{<\u3000-\u303f\uff00-\uffef{UNSPACED}]{{4,128}}+)(?![(\[{{])"""
    name = rf"(?<![A-Za-z_])(?P<name>{any_word(names)})(?:[*_]{{1,2}}(?= ))?"
    pattern = re.compile(rf"{name}{qualifier}{link}\s{{0,3}}(?:{quoted}|{bare})", re.IGNORECASE)
    return _Rule(tuple(names), pattern, _mask_in_sentence)


def _mask_in_sentence(match: re.Match[str]) -> str:
    """Mask the value that a `_sentence_rule` matched, if it is a password."""
    group = "quoted" if match["quoted"] else "bare"
    start = match.start(group)
    value = match[group] if group == "quoted" else match[group].rstrip(".,;:?)}]>").removesuffix("**")
    if _PLACEHOLDER.fullmatch(value) or not _is_password(value, match, start + len(value)):
        return match[0]
    start -= match.start()
    return f"{match[0][:start]}{MASK}{match[0][start + len(value) :]}"


def _is_password(value: str, match: re.Match[str], end: int) -> bool:
    """Return whether the value, which ends at `end`, is the password and not a remark about it."""
    name, link = match["name"].lower(), match["link"].strip().lower()
    # `password: …` and `password = …` are left to `_mask_named`, which can tell a value from source code.
    if name.isascii() and link in (":", "="):
        return False
    if len(value) < 4 or _NOT_A_PASSWORD.fullmatch(value) or (name in _VAGUE_NAMES and link in _PREPOSITIONS):
        return False
    if _YEAR.fullmatch(value) and not re.match(r"[.,;。，]|$", match.string[end : end + 1]):
        return False
    if _DIGIT_OR_SYMBOL.search(value.rstrip("!")) or re.match(f"[{UNSPACED}]", name):
        return True
    if name in _VAGUE_NAMES:
        return False
    is_word = value.lower() in _STATES or _ADJECTIVE.fullmatch(value.lower()) or len(value) < SHORTEST_WORD_CHARS
    is_plain_statement = not is_word and link not in _PREPOSITIONS and _ENDS_CLAUSE.match(match.string, end)
    return bool(match["quoted"] or is_plain_statement)


_MASK_AFTER_GROUP = rf"\g<1>{MASK}"
_RULES = (
    _rule(
        ("private key",),
        r"-----BEGIN [A-Z ]{0,30}PRIVATE KEY[A-Z ]{0,10}-----"
        r"(?:(?:\s|\\[nr])*+(?:(?:Proc-Type|DEK-Info): [\w,-]++|[\w+/=]{16,}+))*+"
        r"(?:(?:[\s\w+/=]|\\[nr]){0,64}+-----END [A-Z ]{0,50}-----)?",
        MASK,
    ),
    *(_rule(hints, _START + pattern, MASK) for hints, pattern in _VENDOR_KEYS.items()),
    _rule(("://",), r"""(://[^\s:/@"'\\]{0,128}+:)(?![$<{])[^\s/"'\\]{1,256}(?=@[\w\[])""", _MASK_AFTER_GROUP),
    _rule(
        ("hooks.slack.com", "/api/webhooks/"),
        r"(hooks\.slack\.com/services/|/api/webhooks/\d++/)[\w/-]{20,}",
        _MASK_AFTER_GROUP,
    ),
    _rule(("bearer ",), r"((?i:bearer) )(?=[\w.~+/-]{0,64}\d|[\w.~+/-]{24})[\w.~+/-]{8,}=*", _MASK_AFTER_GROUP),
    _rule(
        ("authorization",),
        r"""((?i:authorization)[\\"']{0,2}[:=] ?[\\"']{0,2}(?:Basic|Token|Bot) )[\w.+/=-]{8,}""",
        _MASK_AFTER_GROUP,
    ),
    _rule(("sig=", "signature="), r"([?&](?i:sig|(?:x-amz-|x-goog-)?signature)=)[\w%+/=-]{16,}", _MASK_AFTER_GROUP),
    _rule(("curl ",), r"""( (?:-u|--user) ["']?(?!\d+:)[\w.@-]{1,64}+:)(?![$\[])[^\s"'\\]+""", _MASK_AFTER_GROUP),
    _rule(
        ("--pass", "--token", "--api-key"),
        r"""(--(?:password|token|api-key) )(?=\S{0,64}\d)[^\s"'\\$<\[-][^\s"'\\]*""",
        _MASK_AFTER_GROUP,
    ),
    _rule(
        _NAME_HINTS,
        rf"""(?i:(?P<password>{_PASSWORD})|{_TOKEN}|(?-i:{_SETTING}))(?P<quote>\\?["']|)"""
        rf"""(?P<sign>[ \t]{{0,24}}+(?:=>|:=|[:=](?![:=]))[ \t]{{0,24}}+){_VALUE}""",
        _mask_named,
    ),
    *(_sentence_rule(language.password) for language in LANGUAGES if language.password.links),
    _rule(_PASSWORD_NAMES, rf"{_LETTERS_AND_DIGITS.pattern}(?=(?i:{any_pattern(WORDS.password.name_follows)}))", MASK),
    # A name and its value in separate fields, as in a Kubernetes `env` entry.
    _rule(
        _NAME_HINTS,
        rf"""((?i:name|key)\\?["']?: ?\\?["']?[\w.-]{{0,60}}?(?i:{_PASSWORD}|{_TOKEN})\\?["']?,?(?:\s|\\n){{0,60}}"""
        r"""\\?["']?(?i:value)\\?["']?: ?\\?["']?)(?![$\[{<]|null)[^\s"'\\]{4,512}+(?<![,}])""",
        _MASK_AFTER_GROUP,
    ),
    _rule(("</",), r"(<(?i:password|secret|api_?key|token)>)(?![$\[{])[^<>\s]{4,512}+(?=</)", _MASK_AFTER_GROUP),
    _rule(("sshpass", "mysql"), r"""(sshpass -p ?|mysql[^\n]{0,100}? -p)(?![$\[])[^\s"'\\]+""", _MASK_AFTER_GROUP),
    _rule(("cookie:",), r"((?i:cookie): )(?=[\w.-]{1,64}+=)[\w.=%+/:-]++(?:; [\w.=%+/:-]++)*+", _MASK_AFTER_GROUP),
)
_HINTS = {hint for rule in _RULES for hint in rule.hints}


def _rules_for(text: str) -> Iterator[_Rule]:
    """Yield the rules that could match the text, judged by their hints."""
    present = set(filter(text.lower().__contains__, _HINTS))
    if present:
        yield from (rule for rule in _RULES if not present.isdisjoint(rule.hints))


def mask(text: str) -> str:
    """Replace keys, tokens, passwords and private keys with `[secret]`. Masking twice changes nothing more."""
    for rule in _rules_for(text):
        text = rule.pattern.sub(rule.replacement, text)
    return text


def secrets_in(text: str) -> set[str]:
    """Return the values that `mask` would take out of the text."""
    found = set()
    for _hints, pattern, replacement in _rules_for(text):
        for match in pattern.finditer(text):
            masked = match.expand(replacement) if isinstance(replacement, str) else replacement(match)
            if masked != match[0]:
                before, _, after = masked.partition(MASK)
                found.add(match[0].removeprefix(before).removesuffix(after))
    return found


def secrets_answering(question: str, answer: str) -> list[str]:
    """Return the words of a short answer that look like a password, if the question asked for one."""
    is_asked = any(name in question[-QUESTION_CHARS:].lower() for name in _PASSWORD_NAMES)
    words = _LETTERS_AND_DIGITS.findall(answer) if is_asked and len(answer) <= ANSWER_CHARS else []
    return [word for word in words if not _NOT_A_PASSWORD.fullmatch(word)]


def scrub(text: str) -> str:
    """Mask secrets and drop NUL, which Postgres refuses. Use it on any text that is derived from a turn."""
    return mask(text.replace("\0", ""))
