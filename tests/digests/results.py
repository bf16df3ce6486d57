"""Made-up tool results of each kind."""

import json

from foldline_core.digests.fit import fit_digest
from foldline_core.digests.make import make_digest
from foldline_core.language.tokens import counter


def fitted(text, allowance, **hints):
    return fit_digest(make_digest(text, **hints), 41, allowance, counter())


FLIGHTS = [
    {
        "carrier_notes": "Meals are sold on board, and seats are assigned at the gate unless you reserve one first.",
        "booking_url": f"https://air.example/book/{hour}",
        "flight_number": f"QX{400 + hour}",
        "origin": "LIS",
        "departure_time": f"{hour:02}:15",
        "price": 300 - hour * 7,
    }
    for hour in range(5, 23, 2)
]
ORDER = {
    "order_id": "ORD-77120",
    "status": "shipped",
    "items": [
        {"sku": "KT-2041", "name": "Kettle", "price": 39.9, "colour": "red"},
        {"sku": "TS-8830", "name": "Toaster", "price": 54.5, "colour": "grey"},
    ],
    "payments": [{"payment_id": "card_4410", "amount": 94.4}],
}
JOBS = [
    {"id": f"job-{1000 + i}", "state": "failed" if i == 371 else "done", "seconds": 10 + i % 90} for i in range(500)
]


def _log_line(i):
    events = {
        212: "ERROR [db-1] Deadlock on table invoices, rolled back",
        640: "WARN [gc] Heap is nearly full",
        777: "INFO [main] Leader changed to node-3",
    }
    usual = f"INFO [http-{i % 8}] Served /items/{i * 31} in {i % 97} ms" if i % 4 else f"INFO [cache] Evicted {i} keys"
    return f"2025-03-01 09:{i // 60:02}:{i % 60:02} {events.get(i, usual)}"


LOG = "\n".join(map(_log_line, range(1000)))
TRACEBACK = (
    'Traceback (most recent call last):\n  File "/srv/shop/main.py", line 9, in <module>\n    run()\n'
    + "".join(
        f'  File "/env/site-packages/web/layer{i}.py", line {i}, in call\n    return inner()\n' for i in range(40)
    )
    + '  File "/srv/shop/tax.py", line 88, in rate\n    return RATES[country]\n'
    + "KeyError: 'PT'"
)
JAVA_TRACE = (
    'Exception in thread "main" java.lang.IllegalStateException: pool is closed\n'
    "\tat java.base/java.util.Optional.orElseThrow(Optional.java:403)\n"
    "\tat com.shop.Pool.take(Pool.java:52)\n"
    + "".join(f"\tat org.junit.runners.Step{i}.run(Step{i}.java:{i})\n" for i in range(60))
)
PYTEST = (
    "".join(f"tests/test_cart.py::test_case_{i} PASSED\n" for i in range(150))
    + "_________________ test_rounding _________________\n"
    + ">       assert total == 10\nE       AssertionError: assert 9 == 10\ntests/test_tax.py:31: AssertionError\n"
    + "FAILED tests/test_tax.py::test_rounding - AssertionError\n"
    + "================ 1 failed, 150 passed in 2.10s ================"
)
DIFF = "".join(
    f"diff --git a/{path} b/{path}\n--- a/{path}\n+++ b/{path}\n@@ -1,1 +1,{added} @@\n--- old comment\n"
    + "".join(f"+line {i} of {path}\n" for i in range(added))
    for path, added in (("uv.lock", 300), ("db/schema.sql", 4))
)
CODE = "import math\n\n" + "".join(
    f"def {name}(cart, country):\n" + "".join(f"    step_{i} = math.floor(cart.total * {i})\n" for i in range(30))
    for name in ("subtotal", "shipping_fee", "refund")
)
LISTING = "\n".join(
    [f"/srv/shop/{folder}/module_{i}.py" for folder in ("api", "jobs", "web") for i in range(80)]
    + ["/srv/shop/web/invoice.py"]
)
SEARCH = "\n".join(
    [f"src/cart.py:{i}:    total = rate(country) * {i}" for i in range(1, 90)] + ["src/tax.py:7:def rate(country):"]
)
_FILLER = [f"Section {i} describes the colours of the lobby and the history of the building." for i in range(120)]
PROSE = " ".join([*_FILLER[:70], "Dogs may stay for a deposit of 40 euros.", *_FILLER[70:]])
CSV = "sku,name,price\n" + "\n".join(f"SK-{2000 + i},Lamp {i},{i + 5}" for i in range(200))

ALL = {
    "flights": json.dumps(FLIGHTS),
    "order": json.dumps(ORDER, indent=2),
    "jobs": json.dumps({"jobs": JOBS}),
    "log": LOG,
    "traceback": TRACEBACK,
    "java": JAVA_TRACE,
    "pytest": PYTEST,
    "diff": DIFF,
    "code": CODE,
    "listing": LISTING,
    "search": SEARCH,
    "prose": PROSE,
    "csv": CSV,
}
