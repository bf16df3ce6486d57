"""Looking for a text everywhere that it could be."""

import json

import psycopg

READS = ("/turns", "/memory", "/summaries", "/topics", "/entities", "/pins", "/audits", "/branches", "/context")


def tables_with(stack, text):
    """Return the name of every table in the database that has the text in any column of any row."""
    with psycopg.connect(stack.database_url) as connection:
        names = [name for (name,) in connection.execute("SELECT tablename FROM pg_tables WHERE schemaname = 'public'")]
        query = 'SELECT 1 FROM "{}" AS row WHERE strpos(lower(row::text), lower(%s)) > 0 LIMIT 1'
        return {name for name in names if connection.execute(query.format(name), [text]).fetchone()}


def routes_with(session, text):
    answers = {path: session.request("GET", path).text for path in (*READS, "/export")}
    answers["/search"] = json.dumps(session.get("/search", q=text), ensure_ascii=False)
    answers["recall"] = json.dumps(session.context(query=text), ensure_ascii=False)
    return {path for path, answer in answers.items() if text.lower() in answer.lower()}


def served(session, **params):
    return json.dumps(session.context(**params)["messages"], ensure_ascii=False)


def done(response):
    assert response.is_success, response.text
    return response.json() if response.content else None


def copy_by_export(stack, session):
    copy = stack.session()
    records = [json.loads(line) for line in session.request("GET", "/export").text.splitlines()]
    assert done(copy.request("POST", "/import", params={"file": "f"}, json=records))["done"]
    copy.settle()
    return copy
