"""The real `evalhouse open`, in a process of its own, and its pages as a program reads them."""

import subprocess
import sys
from contextlib import contextmanager
from dataclasses import dataclass
from html.parser import HTMLParser
from urllib.error import HTTPError
from urllib.request import Request, urlopen

MARKUP = '<video src=x onerror="document.title=1"></table>{{ 7 * 7 }}'
ODD_IDS = ("..", "a/../b?c=d#e&f", "100% sûr", MARKUP, "x" * 600)


class Page(HTMLParser):
    """`links` has each link's address, its text and the text before it. `tags` every element."""

    def __init__(self, response):
        super().__init__()
        self.status, self.headers = response.status, response.headers
        self.html = response.read().decode()
        self.links, self.tags, self.heading, self.text, self._open = [], set(), "", "", set()
        self.feed(self.html)
        self.heading, self.text = " ".join(self.heading.split()), " ".join(self.text.split())

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self._open.add(tag)
        if tag == "a":
            self.links.append([dict(attributes)["href"], "", self.text[-400:]])

    def handle_endtag(self, tag):
        self._open.discard(tag)

    def handle_data(self, data):
        self.text += data
        if "a" in self._open:
            self.links[-1][1] += data
        if "h1" in self._open:
            self.heading += data

    def link(self, text):
        return next(address for address, words, _ in self.links if text in words)


@dataclass(frozen=True)
class Site:
    address: str
    pid: int

    def get(self, path, form=None, **headers):
        request = Request(self.address + path.partition("#")[0], form and form.encode(), headers)
        try:
            with urlopen(request) as response:
                return Page(response)
        except HTTPError as refusal:
            with refusal:
                return Page(refusal)


@contextmanager
def serving(root):
    command = [sys.executable, "-m", "evalhouse", "open", "--workspace", str(root), "--port", "0"]
    with subprocess.Popen([*command, "--no-browser"], stdout=subprocess.PIPE, text=True) as server:
        try:
            address = server.stdout.readline().strip()
            assert address.startswith("http://127.0.0.1:")
            yield Site(address, server.pid)
        finally:
            server.kill()
