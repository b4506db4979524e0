from pathlib import Path
from urllib.parse import urlsplit


def fence(*urls):
    """The environment in which a Python process reaches only these servers."""
    ports = " ".join(str(urlsplit(url).port) for url in urls)
    return {"PYTHONPATH": str(Path(__file__).with_name("fence")), "FUZZ_PORTS": ports, "no_proxy": "*"}
