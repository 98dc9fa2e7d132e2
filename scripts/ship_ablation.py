"""Puts a database's latest ablation into the package, where the viewer finds it for a database that has none.

python scripts/ship_ablation.py results.db
"""

import json
import sys

from harness.ablation.report import report
from harness.ablation.summary import SHIPPED, summarised
from harness.store import Store
from harness.store.queries import find_campaign

with Store(sys.argv[1]) as store, store.read() as session:
    studies = summarised(report(session, find_campaign(session, kind="ablation").id))
SHIPPED.write_text("".join(json.dumps(study.to_json()) + "\n" for study in studies), "utf-8")
