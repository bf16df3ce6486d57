"""The schema of a language's file in `words/`. The comments in `words/en.toml` explain each key."""

from typing import Literal

from msgspec import Struct, field

Cue = Literal[
    "stress",
    "rule",
    "correction",
    "supposition",
    "negation",
    "personal",
    "standing",
    "disclosure",
    "trait",
    "musing",
    "temporary",
    "order",
    "question",
    "asking",
    "assent",
    "carrying_on",
    "passing_on",
    "forgetting",
    "idiom",
    "commitment",
    "refusal",
    "finding",
    "next_step",
    "courtesy",
    "day",
    "relative_day",
    "number",
    "obligation",
]
"""What a phrase hints that its sentence does. These are the keys of the `[cues]` table."""

Patterns = list[str]
"""Regular expressions. Any other list in a language's file holds literal text."""


class Section(Struct, frozen=True, forbid_unknown_fields=True):
    """A TOML table in which every key is optional and an unknown key is an error."""


class TermWords(Section, frozen=True):
    stop: str = ""
    light: str = ""
    light_letters: list[str] = []
    clitics: Patterns = []
    openers: list[str] = []


class ValueWords(Section, frozen=True):
    currencies: list[str] = []
    doses: list[str] = []
    currency_scales: list[str] = []
    clauses: list[str] = []
    clause_patterns: Patterns = []
    units: list[str] = []
    scales: dict[str, int] = {}


class DateWords(Section, frozen=True):
    ordinals: list[str] = []
    before_month: list[str] = []
    before_year: list[str] = []
    not_months: Patterns = []
    date_patterns: Patterns = []
    time_patterns: Patterns = []
    hour_marks: Patterns = []


class QueryWords(Section, frozen=True):
    question_words: Patterns = []
    about_user: Patterns = []
    about_assistant: Patterns = []
    ago: Patterns = []
    counts: dict[str, int] = {}
    unit_days: dict[str, int] = {}
    days_back: dict[str, tuple[int, int]] = {}


class SecretWords(Section, frozen=True):
    password_names: dict[str, Patterns] = {}
    token_names: dict[str, Patterns] = {}


class PasswordWords(Section, frozen=True):
    names: list[str] = []
    vague_names: list[str] = []
    links: list[str] = []
    prepositions: list[str] = []
    qualifiers: list[str] = []
    states: list[str] = []
    state_endings: list[str] = []
    name_follows: Patterns = []


class MailWords(Section, frozen=True):
    headers: list[str] = []
    attributions: Patterns = []


class OutputWords(Section, frozen=True):
    labels: Patterns = []
    requests: Patterns = []
    user_answers: Patterns = []
    call_failed: Patterns = []
    call_stopped: Patterns = []
    log_errors: Patterns = []
    text_errors: Patterns = []
    headings: Patterns = []
    timestamp_words: list[str] = []


class FieldWords(Section, frozen=True):
    errors: list[str] = []
    times: list[str] = []
    amounts: list[str] = []
    own_ids: list[str] = []
    other_ids: list[str] = []
    names: list[str] = []
    statuses: list[str] = []
    failed_if_set: list[str] = []
    failed_if_false: list[str] = []
    states: list[str] = []
    failed_states: list[str] = []
    requests: list[str] = []


class TopicWords(Section, frozen=True):
    fillers: Patterns = []
    greets: Patterns = []
    changes_subject: Patterns = []
    responds: Patterns = []
    amends: Patterns = []
    moves_on: Patterns = []
    wants: Patterns = []
    seeks: Patterns = []
    refers_back: Patterns = []
    thanks: Patterns = []
    takes_leave: Patterns = []
    offers_more: Patterns = []
    asks: Patterns = []


class TitleWords(Section, frozen=True):
    greeting_endings: Patterns = []
    addressees: Patterns = []
    lead_ins: Patterns = []
    wishes: Patterns = []
    quantifiers: Patterns = []
    courtesies: Patterns = []
    final_particles: Patterns = []
    question_particles: list[str] = []
    clause_starts: Patterns = []
    clause_ends: Patterns = []
    details: Patterns = []
    dangling_words: list[str] = []


class Words(Section, frozen=True):
    """The tables of a file, which can be merged with those of other languages."""

    cues: dict[Cue, list[str]] = {}
    terms: TermWords = field(default_factory=TermWords)
    values: ValueWords = field(default_factory=ValueWords)
    dates: DateWords = field(default_factory=DateWords)
    query: QueryWords = field(default_factory=QueryWords)
    secrets: SecretWords = field(default_factory=SecretWords)
    password: PasswordWords = field(default_factory=PasswordWords)
    mail: MailWords = field(default_factory=MailWords)
    output: OutputWords = field(default_factory=OutputWords)
    fields: FieldWords = field(default_factory=FieldWords)
    topics: TopicWords = field(default_factory=TopicWords)
    titles: TitleWords = field(default_factory=TitleWords)


class Language(Words, frozen=True):
    """A whole file: the tables, and the top-level keys that only make sense for one language at a time."""

    stemmer: str = ""
    stemmer_letters: str = ""
    text2num: str = ""
    han_numerals: str = ""
    months: list[str] = []
    query_dates: Patterns = []

    def __post_init__(self) -> None:
        # Without its letters, another stemmer would compete with the English one for every word.
        if self.stemmer != "english" and bool(self.stemmer) != bool(self.stemmer_letters):
            raise ValueError("Give both `stemmer` and `stemmer_letters`, or neither")
