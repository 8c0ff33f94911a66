from contextlib import closing
from html.parser import HTMLParser
from http.client import HTTPConnection
from urllib.parse import urlsplit

from hypothesis import given
from hypothesis import strategies as st

from agentvault.web.markup import markdown
from tests.making import Chat, run


def test_only_our_own_page_with_this_runs_token_gets_in(memory, start):
    Chat("s").user("Keep me")
    memory.ingest()
    address = urlsplit(start("ui"))
    assert address.hostname == "127.0.0.1"

    def ask(path, body=None, **headers):
        with closing(HTTPConnection(address.netloc, timeout=60)) as connection:
            connection.request("POST" if body else "GET", path, body, headers)
            with connection.getresponse() as response:
                return response.status, response.headers

    status, headers = ask(f"/?{address.query}")
    assert (status, "default-src 'none'" in headers["Content-Security-Policy"]) == (200, True)
    cookie, own = {"Cookie": headers["Set-Cookie"].partition(";")[0]}, f"http://{address.netloc}"
    assert [ask(path)[0] for path in ("/", "/?token=%C3%A9", "/static/base.css")] == [401] * 3
    assert ask("/", **cookie, Host=f"example.invalid:{address.port}")[0] == 403
    for origin in ({}, {"Origin": "null"}, {"Origin": "http://127.0.0.1:1"}):
        assert ask("/forget", "session=s", **cookie, **origin)[0] == 403
    assert ask("/forget", "session=", **cookie, Origin=own)[0] == 400
    paths = ("/forget?session=s", "/static/../server.py", "/session/s?at=x", "/note?ref=../config.toml")
    assert [ask(path, **cookie)[0] for path in paths] == [405, 404, 400, 404]
    assert memory.status().sessions == 1
    assert "Choose another" in run("ui", "--no-open", "--port", address.port, code=2).stderr


PIECES = [
    "<",
    ">",
    '"',
    "img ",
    "[",
    "]",
    "(",
    ")",
    "[[",
    "]]",
    "!",
    "`",
    "```",
    "\n",
    "|",
    "-",
    "*",
    "&lt;",
    "\\",
]
PIECES += ["javascript:a", "http://a/", "onerror=", "[a]: ", "# "]


@given(st.lists(st.sampled_from(PIECES), max_size=30).map("".join))
def test_markdown_makes_only_harmless_tags(text):
    class Checker(HTMLParser):
        def handle_starttag(self, tag, attrs):
            assert tag != "img"
            assert dict(attrs).keys() <= {"href", "title", "target", "rel", "class", "tabindex", "start"}
            assert dict(attrs).get("href", "http://").startswith("http://")

    Checker().feed(markdown(text, frozenset({"img"}), lambda target: (None, "")))
