"""Write, beside each DAG file, what real Airflow does with it.

python tests/airflow/record_cases.py AIRFLOW_PYTHON FILE...
"""

import json
import sys
from pathlib import Path

from taskflow_lab.compare import record_on_airflow

if __name__ == "__main__":
    for path, result in record_on_airflow([Path(name) for name in sys.argv[2:]], sys.argv[1]).items():
        text = json.dumps(result, indent=1, sort_keys=True, ensure_ascii=False)
        path.with_suffix(".json").write_text(text + "\n", encoding="utf-8")
