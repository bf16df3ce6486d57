import json
from pathlib import Path

V1 = Path(__file__).with_name("export_v1.jsonl")
"""A file of the first format, with every kind of record. Users have such files: never change it."""


def records(text):
    return [json.loads(line) for line in text.split("\n") if line]


def fixture():
    return records(V1.read_text(encoding="utf-8"))


def exported(session):
    response = session.request("GET", "/export")
    assert response.status_code == 200, response.text
    return records(response.text)


def send(session, batch, start=1, file="f"):
    return session.request("POST", "/import", json=batch, params={"file": file, "start": start})
