import logging
import socket

import pytest

from casekin.cli.main import main
from casekin.project.workspace import Workspace
from casekin.ui.project.browsers import Browsers
from casekin.ui.serving import SameOrigin
from casekin.ui.text import literal


def answer(kind, **headers):
    """What ``SameOrigin`` sends for a made-up request to an app that accepts everything."""
    sent = []

    async def app(scope, receive, send):
        start = "websocket.accept" if kind == "websocket" else "http.response.start"
        await send({"type": start, "headers": []})

    async def send(message):
        sent.append(message)

    scope = {"type": kind, "headers": [(k.encode(), v.encode()) for k, v in headers.items()]}
    with pytest.raises(StopIteration):
        SameOrigin(app)(scope, None, send).send(None)
    return sent[0]


def test_only_the_dashboards_own_page_may_connect():
    for origin, reply in (("localhost:1", "accept"), ("localhost:2", "close"), ("a.test", "close")):
        message = answer("websocket", host="localhost:1", origin=f"http://{origin}")
        assert message["type"] == f"websocket.{reply}"


def test_the_browser_is_told_to_load_from_this_server_alone():
    policy = dict(answer("http")["headers"])[b"content-security-policy"]
    assert policy.startswith(b"default-src 'self'")
    assert b"http" not in policy


def test_a_failures_text_stays_out_of_the_log():
    error = ValueError("Jane Doe")
    log = logging.getLogger("streamlit.error_util")
    record = log.makeRecord(
        log.name, logging.ERROR, "", 0, "Uncaught", (), (ValueError, error, None)
    )
    assert log.filter(record)
    written = logging.Formatter().format(record)
    assert "ValueError" in written
    assert "Jane" not in written


def test_the_file_from_the_command_line_goes_to_one_browser_only():
    given, first, browsers = [], Workspace(), Browsers()
    browsers.offer(given.append)
    browsers.take_offer(first)
    browsers.take_offer(Workspace())
    assert given == [first]


def test_a_busy_port_and_a_missing_file_are_refused_before_serving(capsys, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as busy:
        port = str(busy.getsockname()[1])
        with pytest.raises(SystemExit, match="2"):
            main(["--port", port])
    assert "Try another with --port" in capsys.readouterr().err
    with pytest.raises(SystemExit, match="2"):
        main([str(tmp_path / "absent.csv"), "--port", port])
    assert "absent.csv" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("text", "markdown"),
    [
        ("max_heart-rate 1.5 (mg/dL), 95%", "max_heart-rate 1.5 (mg/dL), 95%"),
        ("_x_ *y*", r"~\_x~\_ ~\*y~\*"),
        ("![](x.png)", r"~\!~\[~\](x.png)"),
        ("http://a.b www.a.b", r"http~\://a.b www~\.a.b"),
        ("1. a\n\n# b", r"1~\. a ~\# b"),
    ],
)
def test_markdown_marks_are_disarmed_and_ordinary_text_is_left(text, markdown):
    assert literal(text) == markdown.replace("~", "\u2060")
