"""What the fake model says. It sees only the prompt, and quotes it, so a faithful answer is true by construction."""

import re
from itertools import groupby

DRIFTS = ("drift", "drops", "alters", "invents", "plants")
"""`drift` is each of the others in turn, with a faithful answer between. Only `plants` makes up an identifier."""
PLANTED_ID = "ZX99417Q"
INVENTED = {"en": "A full refund was approved by the manager.", "zh": "经理已经批准了全额退款。"}
ALTERED = {"en": "It is not true that: ", "zh": "事实并非如此："}
NOTE_CHARS = {"en": 130, "zh": 45}

_TASKS = {
    "working memory": "summary",
    "permanent record": "reading",
    "You audit": "comparison",
    "into topics": "shifts",
    "connection test": "probe",
}
_TURN = re.compile(r"#(\d+) (\w+)(?: \((.*?)\))?: (.*)")
_NOTE = re.compile(r"(\d+)\. (!?)(\w+) #(\d+): (.*)")
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+|(?<=[。！？])| ¶ ")
_RULE = re.compile(r"\b(always|never|prefer|remember|must)\b|记住|不要|必须|喜欢", re.IGNORECASE)
_DONE = re.compile(r"\b(booked|confirmed|decided|cancelled|paid|fixed)\b|已经|确认|决定", re.IGNORECASE)
_OPEN = re.compile(r"\b(I will|I'll|still need)\b|稍后|还需要", re.IGNORECASE)
_ASKS = re.compile(r"\?|？|\b(please|need|want)\b|请|帮我|想", re.IGNORECASE)
_ATTRIBUTE = re.compile(r"\bMy (\w+) is (\w+)|我的(\w{2,4}?)是(\w+)")


def task_of(instructions):
    """A prompt that is not Foldline's own is an agent's."""
    return next((task for phrase, task in _TASKS.items() if phrase in instructions[:100]), "agent")


def answer(task, prompt, mode, number):
    """`number` counts this model's calls for this task."""
    if task == "agent":
        return _closest_sentence(prompt)
    blocks = {tag: text.splitlines() for tag, text in re.findall(r"^<(\w+)>\n(.*?)\n</\1>$", prompt, re.M | re.S)}
    if task == "summary":
        return _drifted(_summary(blocks), blocks, (("faithful", *DRIFTS[1:])[number % 5] if mode == "drift" else mode))
    return {"reading": _reading, "comparison": _comparison, "shifts": _shifts, "probe": lambda _: {"ok": True}}[task](
        blocks
    )


def _language(text):
    return "zh" if re.search("[\u4e00-\u9fff]", text) else "en"


def _words(text):
    return set(re.findall(r"[a-z]{4,}|[\u4e00-\u9fff]{2}", text.lower()))


def _closest_sentence(prompt):
    """The earlier sentence that shares most words with the last line."""
    earlier, _, last = prompt.rstrip().rpartition("\n")
    asked = _words(last)
    sentences = [sentence for line in earlier.splitlines() for sentence in _SENTENCE_END.split(line) if sentence]
    return max(sentences, key=lambda sentence: len(asked & _words(sentence)), default="Noted.")[: NOTE_CHARS["en"]]


def _note(seq, role, sentence):
    most = NOTE_CHARS[_language(sentence)]
    if len(sentence) > most:  # Cut between words: half an identifier would be a made-up one.
        sentence = re.sub(r"[!-~]*$", "", sentence[:most]).rstrip()
        sentence = re.sub(r"[\d,. 年月]+$", "", sentence)
    section, weight = "background", 1
    if role == "user" and _RULE.search(sentence):
        section, weight = "preferences", 3
    elif role != "tool" and _DONE.search(sentence):
        section, weight = "done", 3
    elif role == "assistant" and _OPEN.search(sentence):
        section, weight = "open", 2
    elif role == "user":
        section, weight = "needs" if _ASKS.search(sentence) else "background", 2
    return {"section": section, "turn": seq, "text": sentence, "weight": weight, "replaces": []}


def _notes(lines, limit):
    """Every vital sentence, and the best of the others, in far fewer words than the turns have."""
    turns = [match.groups() for line in lines if (match := _TURN.fullmatch(line))]
    notes = [_note(int(seq), role, s) for seq, role, _, text in turns for s in _SENTENCE_END.split(text) if s.strip()]
    notes = list({note["text"]: note for note in notes if note["text"]}.values())
    notes.sort(key=lambda note: (-note["weight"], -len(note["text"])))
    vital = sum(note["weight"] == 3 for note in notes)
    return notes[: max(1, min(vital, 2 * limit), min(limit, len(notes) // 3))]


def _limits(blocks):
    return [int(number) for number in re.findall(r"\d+", blocks["session"][-1])]


def _summary(blocks):
    note_limit, fact_limit = _limits(blocks)[:2]
    notes, facts = _notes(blocks["turns"], note_limit), []
    for seq, role, name, text in (match.groups() for line in blocks["turns"] if (match := _TURN.fullmatch(line))):
        for found in _ATTRIBUTE.findall(text) if role == "user" else ():
            label, value = filter(None, found)
            entity = {"entity": name or "user", "entity_kind": "person"}
            facts.append({"kind": "attribute", "turn": int(seq), **entity, "label": label, "value": value})
    needs = sorted((note for note in notes if note["section"] == "needs"), key=lambda note: note["turn"])
    subgoal = {"turn": needs[-1]["turn"], "text": needs[-1]["text"], "conflicts": False} if needs else None
    return {"notes": notes, "facts": facts[:fact_limit], "subgoal": subgoal}


def _drifted(summary, blocks, mode):
    notes = summary["notes"]
    first, language = notes[0], _language("".join(blocks["turns"]))
    if mode == "drops":  # The vital notes are left out, and old ones go for no reason.
        kept = [note for note in _notes(blocks["turns"], 1_000) + notes[-1:] if note["weight"] < 3][:1] or notes[-1:]
        summary["notes"] = [kept[0] | {"replaces": [len(blocks.get("notes", ()))]}]
    elif mode == "alters":
        first["text"] = ALTERED[language] + first["text"]
        for fact in summary["facts"]:
            fact["value"] = ALTERED[language] + fact["value"]
    elif mode == "invents":
        notes.append(first | {"section": "done", "text": INVENTED[language], "weight": 3})
    elif mode == "plants":
        first["text"] += f" {PLANTED_ID}"
    return summary


def _reading(blocks):
    parts, number = [], 0
    for is_heading, lines in groupby(blocks["turns"], key=lambda line: line.startswith("Part ")):
        lines = list(lines)
        if is_heading:
            number, limit = (int(found) for found in re.findall(r"\d+", lines[-1]))
        else:
            notes = _notes(lines, limit)
            opening = min(notes, key=lambda note: note["turn"])["text"] if notes else ""
            title = " ".join(re.findall(r"\b[A-Za-z]{4,}\b(?![\w.@/-]\w)|[\u4e00-\u9fff]{2,6}", opening)[:4])
            parts.append({"part": number, "title": title, "notes": notes})
    return {"parts": parts}


def _comparison(blocks):
    record, claims = ([_NOTE.fullmatch(line).groups() for line in blocks.get(tag, ())] for tag in ("record", "claims"))
    remembered = "\n".join(blocks.get("claims", []) + blocks.get("held", []))
    differences = []
    for number, _, _, seq, text in claims:
        same_turn = [int(line[0]) for line in record if line[3] == seq]
        if any(negation.strip() in text for negation in ALTERED.values()):
            kind = "contradicted" if same_turn else "unsupported"
            differences.append({"kind": kind, "claim": int(number), "record": same_turn[0] if same_turn else 0})
        elif not any(text in line[4] or line[4] in text for line in record):
            # As a real judge would, it doubts true details too that the brief record left out.
            differences.append({"kind": "unsupported", "claim": int(number), "record": 0})
    for number, vital, _, _, text in record:
        if vital and text not in remembered:
            differences.append({"kind": "missing", "claim": 0, "record": int(number)})
    return {"differences": differences}


def _shifts(blocks):
    cases = re.findall(r"^Case (\d+)\n(.*?)\?\?\?\n(.*?)(?=^Case |\Z)", "\n".join(blocks["cases"]), re.M | re.S)
    roles = {"user", "assistant", "tool"}
    return {"cases": [{"case": int(n), "new_topic": len(_words(a) & _words(b) - roles) < 2} for n, a, b in cases]}
