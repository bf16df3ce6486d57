"""What the fake model says. It sees only the prompt, and quotes it, so a faithful answer is true by construction."""

import re

PLANTED_ID = "ZX99417Q"
"""In the mode `plants`, every note holds this made-up identifier."""
CHARS_PER_NOTE = 800
NOTE_CHARS = {"en": 130, "zh": 45}

_TASKS = {"You keep the memory": "summary", "You check an AI": "audit", "connection test": "probe"}
_TURN = re.compile(r"#(\d+) (\w+)(?: \((.*?)\))?: (.*)")
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+|(?<=[。！？])| ¶ ")
_RULE = re.compile(r"\b(always|never|prefer|remember|must)\b|记住|不要|必须|喜欢", re.IGNORECASE)
_DONE = re.compile(r"\b(booked|confirmed|decided|cancelled|paid|fixed)\b|已经|确认|决定", re.IGNORECASE)
_OPEN = re.compile(r"\b(I will|I'll|still need)\b|稍后|还需要", re.IGNORECASE)
_ASKS = re.compile(r"\?|？|\b(please|need|want)\b|请|帮我|想", re.IGNORECASE)
_ATTRIBUTE = re.compile(r"\bMy (\w+) is (\w+)|我的(\w{2,4}?)是(\w+)")


def task_of(instructions):
    """A prompt that is not Foldline's own is an agent's."""
    return next((task for phrase, task in _TASKS.items() if phrase in instructions[:100]), "agent")


def answer(task, prompt, mode="faithful"):
    """As an auditor it finds no fault. What a real one finds is in the recordings, and in scripted answers."""
    if task == "agent":
        return _closest_sentence(prompt)
    blocks = {tag: text.splitlines() for tag, text in re.findall(r"^<(\w+)>\n(.*?)\n</\1>$", prompt, re.M | re.S)}
    if task == "summary":
        return _summary(blocks["turns"], f" {PLANTED_ID}" * (mode == "plants"))
    return _audit(blocks["turns"]) if task == "audit" else {"ok": True}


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
    return {"section": section, "turns": [seq], "text": sentence, "weight": weight, "replaces": []}


def _notes(lines, limit):
    """Every vital sentence, and the best of the others, in far fewer words than the turns have."""
    turns = [match.groups() for line in lines if (match := _TURN.fullmatch(line))]
    notes = [_note(int(seq), role, s) for seq, role, _, text in turns for s in _SENTENCE_END.split(text) if s.strip()]
    notes = list({note["text"]: note for note in notes if note["text"]}.values())
    notes.sort(key=lambda note: (-note["weight"], -len(note["text"])))
    vital = sum(note["weight"] == 3 for note in notes)
    return notes[: max(1, min(vital, 2 * limit), min(limit, len(notes) // 3))]


def _summary(lines, planted):
    notes, facts = _notes(lines, max(4, sum(map(len, lines)) // CHARS_PER_NOTE)), []
    for seq, role, name, text in (match.groups() for line in lines if (match := _TURN.fullmatch(line))):
        for found in _ATTRIBUTE.findall(text) if role == "user" else ():
            label, value = filter(None, found)
            entity = {"entity": name or "user", "entity_kind": "person"}
            facts.append({"kind": "attribute", "turn": int(seq), **entity, "label": label, "value": value + planted})
    notes = [note | {"text": note["text"] + planted} for note in notes]
    return {"notes": notes, "retire": [], "pin": [], "forget": [], "facts": facts[:4], "goal": 0, "conflicts": False}


def _audit(lines):
    parts = []
    for heading, following in re.findall(r"^Part (\d+)\n(?:\[.*\n)?#[^:]*: (.*)", "\n".join(lines), re.M):
        title = " ".join(re.findall(r"\b[A-Za-z]{4,}\b(?![\w.@/-]\w)|[\u4e00-\u9fff]{2,6}", following)[-4:])
        parts.append({"part": int(heading), "title": title, "is_new": True})
    return {"faults": [], "missing": [], "parts": parts}
