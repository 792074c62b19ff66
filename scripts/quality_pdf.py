"""Scores fetch_url's PDF text against pdftotext's, by word F1.

Usage: quality_pdf.py BINARY PDF... (each may be gzipped)
"""
import collections
import gzip
import pathlib
import re
import subprocess
import sys
import time
import unicodedata

from quality import fetch, serve


def bag(text):
    return collections.Counter(re.findall(r"\w+", unicodedata.normalize("NFKC", text).lower()))


files = {}
for path in map(pathlib.Path, sys.argv[2:]):
    files[f"{path.parent.name}/{path.name}"] = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
host, scores = serve(files), []
print("| PDF | Pages | F1 | Seconds | pdftotext's |\n|---|--:|--:|--:|--:|")
for name, data in files.items():
    started = time.monotonic()
    text, pages = re.subn(r"(?m)^\[page \d+\]$", "", fetch(sys.argv[1], host, name))
    between = time.monotonic()
    reference = subprocess.run(["pdftotext", "-", "-"], input=data, capture_output=True, check=True).stdout.decode()
    ended = time.monotonic()
    got, want = bag(text), bag(reference)
    scores.append(2 * (got & want).total() / (got.total() + want.total()))
    print(f"| {name} | {pages} | {scores[-1]:.3f} | {between - started:.2f} | {ended - between:.2f} |")
print(f"| mean | | {sum(scores) / len(scores):.3f} | | |")
