"""Scores fetch_url on the page corpus, through a real binary and a loopback server.

Usage: quality.py BINARY DATA_FOLDER [--save FOLDER] [--defuddle PROGRAM]

Within each page type, every third site is held back, in the order of its name's
SHA-256. Work on the extractor with the tuned part only: --save writes just those
pages' Markdown, and held-back pages are reported only as means. Three of them have
been read, to mend lost text; docs/benchmarks.md says what that does to the mean.
"""
import argparse
import collections
import gzip
import hashlib
import html.parser
import http.server
import json
import pathlib
import re
import subprocess
import sys
import threading
import urllib.parse

sys.dont_write_bytecode = True


def held_back(truth):
    def site(page):
        return urllib.parse.urlsplit(page["url"]).hostname

    sites = collections.defaultdict(set)
    for page in truth.values():
        sites[page["type"]].add(site(page))
    held = {(kind, name) for kind, names in sites.items()
            for name in sorted(names, key=lambda name: hashlib.sha256(name.encode()).digest())[2::3]}
    return {key for key, page in truth.items() if (page["type"], site(page)) in held}


class Blocks(html.parser.HTMLParser):
    """Collects a page's code blocks, with any language class, and its tables with header cells."""

    def __init__(self, source):
        super().__init__()
        self.code, self.tables, self.open = [], [], []
        self.feed(source)

    def handle_starttag(self, tag, attributes):
        if tag in ("pre", "table"):
            self.open.append({"tag": tag, "text": [], "language": None, "headed": False})
        if not self.open:
            return
        block = self.open[-1]
        named = re.search(r"\blang(?:uage)?-(?!none|plaintext|auto|undefined|default)([\w+#-]+)", dict(attributes).get("class") or "")
        if named and tag in ("pre", "code"):
            block["language"] = named[1].lower()
        block["headed"] |= tag == "th"
        if tag in ("br", "div", "p", "li", "td", "th"):
            self.handle_data("\n")

    def handle_data(self, data):
        for block in self.open:
            block["text"].append(data)

    def handle_endtag(self, tag):
        if self.open and self.open[-1]["tag"] == tag:
            block = self.open.pop()
            block["words"] = words("".join(block["text"]))
            if tag == "pre":
                self.code.append(block)
            elif block["headed"]:
                self.tables.append(block)


def words(text):
    return re.findall(r"[^\W\d_]+", text.lower())


def share_in(block, text):
    """The share of a block's runs of three words that text has."""
    runs = [" ".join(block["words"][i:i + 3]) for i in range(len(block["words"]) - 2)]
    return sum(run in text for run in runs) / len(runs) if runs else 0


def retention(source, truth_text, markdown, strip):
    """Counts the blocks that are in the ground truth, and those of them that came out as blocks."""
    blocks, truth, counts = Blocks(source), " ".join(words(truth_text)), collections.Counter()
    fences = [(language, " ".join(words(code))) for _, language, code in
              re.findall(r"^[ >\-\d.]*(`{3,})(\S*)\n(.*?)^[ >]*\1$", markdown, re.S | re.M)]
    rows = " ".join(words(strip("\n".join(re.findall(r"^[ >]*\|.*", markdown, re.M)))))
    for block in blocks.code:
        if share_in(block, truth) >= 0.8:
            kept = [language for language, code in fences if share_in(block, code) >= 0.8]
            counts.update({"code": 1, "code kept": int(bool(kept))})
            if block["language"]:
                counts.update({"language": 1, "language kept": int(block["language"] in kept)})
    for block in blocks.tables:
        if share_in(block, truth) >= 0.5:
            counts.update({"table": 1, "table kept": int(share_in(block, rows) >= 0.7)})
    return counts


def serve(pages):
    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.send_header("Content-Type", "text/html; charset=utf-8")
            self.end_headers()
            self.wfile.write(pages[self.path[1:]])

        def log_message(self, *_):
            pass

    server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return f"127.0.0.1:{server.server_port}"


def run(*command):
    return subprocess.run(command, capture_output=True, encoding="utf-8", check=False).stdout


def fetch(binary, host, path):
    """Returns what follows fetch_url's header, or nothing if it fails."""
    text = run(binary, "call", "fetch_url", f"url=http://{host}/{path}", "--allow-host", host, "--max-output", "16000000")
    return text.partition("\n\n")[2]


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("binary")
    parser.add_argument("data", type=pathlib.Path)
    parser.add_argument("--save", type=pathlib.Path, help="score the tuned part only, and write its Markdown here")
    parser.add_argument("--defuddle", help="score this program in place of the binary")
    options = parser.parse_args()
    corpus = options.data / "corpus"
    sys.path.insert(0, str(corpus))
    from score import score, strip_markdown

    truth = json.loads((corpus / "pages" / "truth.json").read_text(encoding="utf-8"))
    held = held_back(truth)
    pages = {key: gzip.decompress((corpus / "pages" / f"{key}.html.gz").read_bytes())
             for key in truth if not (options.save and key in held)}
    host = serve(pages)
    scores, counts = collections.defaultdict(list), collections.defaultdict(collections.Counter)
    for key, source in pages.items():
        if options.defuddle:
            markdown = run(options.defuddle, "parse", "--markdown", f"http://{host}/{key}")
        else:
            markdown = fetch(options.binary, host, key)
        if options.save:
            (options.save / f"{key}.md").write_text(markdown, encoding="utf-8")
        kept = retention(source.decode("utf-8", "replace"), truth[key]["text"], markdown, strip_markdown)
        for kind in truth[key]["type"], "all":
            group = ("held back" if key in held else "tuned", kind)
            scores[group].append(score(markdown, truth[key]["text"]))
            counts[group].update(kept)

    print("| Part | Type | Pages | Precision | Recall | F1 | Code blocks | Languages | Tables |\n|---|---|--:|--:|--:|--:|--:|--:|--:|")
    for group, rows in sorted(scores.items()):
        means = [f"{sum(column) / len(rows):.3f}" for column in zip(*rows)]
        kept = [f"{counts[group][name + ' kept']}/{counts[group][name]}" if counts[group][name] else "" for name in ("code", "language", "table")]
        print("|", " | ".join([*group, str(len(rows)), *means, *kept]), "|")


if __name__ == "__main__":
    main()
