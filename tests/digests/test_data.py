import json

import pytest

from foldline_core.digests.make import make_digest
from tests.digests.results import ALL, CSV, FLIGHTS, JOBS, ORDER, TRACEBACK, fitted


def test_the_first_evening_flight_can_be_booked_from_a_fifth_of_the_tokens():
    lines = fitted(ALL["flights"], 130).splitlines()
    header = next(line for line in lines if line.startswith("flight_number")).split("|")
    rows = [dict(zip(header, line.split("|"), strict=False)) for line in lines if line.startswith("QX")]
    assert len(rows) == len(FLIGHTS)
    assert next(row for row in rows if row["departure_time"] >= "18:00")["flight_number"] == "QX419"
    assert not any("https" in line or "Meals" in line for line in lines)


def test_what_all_rows_share_is_said_once():
    assert fitted(ALL["flights"], 400).count("LIS") == 1


def test_an_orders_items_get_their_names_before_its_payments_are_listed():
    for allowance in range(30, 120):
        digest = fitted(ALL["order"], allowance)
        assert "card_4410" not in digest or "TS-8830|Toaster" in digest
    assert "card_4410" in digest


def test_the_headline_has_the_id_the_status_and_the_size():
    assert make_digest(ALL["order"]).headline == "order_id=ORD-77120, status=shipped, 2 items"


def test_an_error_survives_even_in_the_stub():
    answer = json.dumps({"jobs": JOBS, "error": {"message": "quota exceeded"}})
    assert fitted(answer, 0) == "[turn 41 left out: error.message=quota exceeded, 500 jobs]"


def test_a_long_list_gives_counts_ranges_and_its_odd_row():
    digest = fitted(ALL["jobs"], 300)
    assert "done ×499, failed ×1" in digest
    assert "seconds 10 to 99" in digest
    assert "job-1371|failed" in digest


def test_the_row_that_was_asked_about_comes_first():
    assert "job-1444" not in fitted(ALL["jobs"], 100)
    assert "job-1444" in fitted(ALL["jobs"], 100, request="How long did job-1444 take?")


@pytest.mark.parametrize(
    "spell",
    [
        repr,
        lambda rows: json.dumps(rows, indent=4).replace("\n", "\r\n"),
        lambda rows: "\ufeff" + json.dumps(rows),
        lambda rows: "\n".join(map(json.dumps, rows)),
        lambda rows: f"<tool_result>\n{json.dumps(rows)}\n</tool_result>",
    ],
)
def test_the_spelling_of_data_does_not_matter(spell):
    assert fitted(spell(FLIGHTS), 150) == fitted(json.dumps(FLIGHTS), 150)


@pytest.mark.parametrize(
    "text",
    [CSV.replace(",", "\t"), CSV.replace(",", ";"), CSV.replace(",", " | "), "\ufeff" + CSV.replace("\n", "\r\n\r\n")],
    ids=["tabs", "semicolons", "bars", "as a spreadsheet saves it"],
)
def test_a_table_in_text_is_a_table(text):
    digest = fitted(text, 200)
    assert digest == fitted(CSV, 200)
    assert "price 5 to 204" in digest
    assert "SK-2000|Lamp 0" in digest


def test_json_around_a_text_is_digested_as_that_text():
    digest = fitted(json.dumps({"exit_code": 1, "stdout": TRACEBACK}), 100)
    assert "exit_code=1" in digest
    assert 'File "/srv/shop/tax.py", line 88' in digest


def test_a_grid_does_not_crowd_out_the_names_of_its_rows():
    cities = ["Lisbon", "Osaka", "Quito", "Perth", "Cusco", "Tallinn", "Nairobi", "Tbilisi"]
    grid = [{"cells": [{"duration": f"{a * b} hours"} for a in range(8)]} for b in range(8)]
    assert ", ".join(cities) in fitted(json.dumps({"places": cities, "rows": grid}), 80)


def test_secrets_in_data_are_masked():
    digest = fitted(json.dumps(ORDER | {"api_key": "abcd1234efgh5678"}), 1_000)
    assert "api_key=[secret]" in digest
