"""Checks against a real vLLM. They are named check_*.py so that only their own command runs them:

python -m pytest tests/real_vllm/check_*.py    # with a Python that has vLLM
"""

import os
from pathlib import Path

ENVIRONMENT = os.environ | {
    "PYTHONPATH": str(Path(__file__).parents[2]),
    "VLLM_NO_USAGE_STATS": "1",
    "VLLM_HOST_IP": "127.0.0.1",
    "GLOO_SOCKET_IFNAME": "lo",
    "VLLM_CPU_KVCACHE_SPACE": "1",
    "VLLM_CPU_OMP_THREADS_BIND": "nobind",
}
