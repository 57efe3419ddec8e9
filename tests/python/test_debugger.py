"""`ptxemu debug` at a terminal, and behind an editor's client of the Debug Adapter Protocol."""

import os
import select
import subprocess

import dap
import pexpect
import pytest

ENDLESS = """.version 8.0
.target sm_80
.entry count()
{
    .reg .u32 %trips;
    mov.u32 %trips, 0;
again:
    add.u32 %trips, %trips, 1;
    bra again;
}
"""
GATHER = """.version 8.0
.target sm_80
.address_size 64
.entry gather(.param .u64 data)
{
    .reg .u32 %i;
    .reg .u64 %at;
    ld.param.u64 %at, [data];
    mov.u32 %i, %tid.x;
    mad.wide.u32 %at, %i, 4, %at;
    st.global.u32 [%at], %i;
    ret;
}
"""


def test_a_terminal_edits_lines_and_interrupts_a_run(tmp_path):
    (tmp_path / "count.ptx").write_text(ENDLESS)
    environment = {**os.environ, "TERM": "vt100", "EDITRC": os.devnull}
    child = pexpect.spawn("ptxemu debug count.ptx", cwd=tmp_path, env=environment, encoding="utf-8", timeout=60)
    child.delaybeforesend = None

    def answer(keys, shown):
        child.send(keys)
        child.expect_exact(shown)
        child.expect_exact("(ptxemu) ")

    child.expect_exact("(ptxemu) ")
    answer("break 9\r", "Breakpoint 1 at count.ptx:9")
    answer("continue\r", "bra again;")
    answer("\r", "bra again;")  # An empty line repeats it.
    answer(" %trips\x01print\r", "%trips = 2")  # Ctrl-A goes to the start of the line.
    answer("\x1b[A * 10\r", "%trips * 10 = 20")  # The arrow brings the last line back.
    answer("delete\r", "\n")
    child.send("continue\r")
    while child.expect_exact(["Interrupted.", pexpect.TIMEOUT], timeout=0.3) != 0:
        child.sendintr()
    child.expect_exact("(ptxemu) ")
    answer("print %trips > 1\r", "%trips > 1 = true")
    child.sendeof()
    child.expect(pexpect.EOF)
    assert child.wait() == 0


@pytest.fixture
def mended_client(monkeypatch):
    """Where dap-python 0.5.0 departs from the protocol, it is given what it wants."""
    handler = dap.handler.Handler
    handle_response, handle_event = handler.handle_response, handler.handle_event

    def take_response(self, response):
        response.body = response.body or response.model_dump()  # It looks there for the response's own members.
        for each in response.body.get("breakpoints", []):
            each.setdefault("id", 0)  # The protocol needs none.
        return handle_response(self, response)

    def take_event(self, event):
        if event.body and "hitBreakpointIds" in event.body:  # The protocol has numbers.
            event.body["hitBreakpointIds"] = [f"{each:d}" for each in event.body["hitBreakpointIds"]]
        return handle_event(self, event)

    monkeypatch.setattr(handler, "handle_response", take_response)
    monkeypatch.setattr(handler, "handle_event", take_event)


class Editor:
    """The client checks each message against the protocol's types."""

    def __init__(self):
        self.process = subprocess.Popen(["ptxemu", "debug", "--dap"], stdin=-1, stdout=-1, bufsize=0)
        self.client = dap.Client("ptxemu")
        self.received = []

    def get(self, kind):
        self.process.stdin.write(self.client.send())
        while True:
            while self.received:
                message = self.received.pop(0)
                if type(message).__name__ == kind:
                    return message
                assert type(message).__name__ != "ErrorResponse", message
            assert select.select([self.process.stdout], [], [], 60)[0], f"no {kind} came"
            data = self.process.stdout.read(65536)
            assert data, "the debugger has ended"
            self.received += self.client.receive(data)

    def launch(self, folder, *words):
        self.client.send_request("launch", {"cwd": str(folder), "args": words})
        self.get("InitializedEvent")

    def stop(self):
        """The reason, the thread and its innermost frame."""
        stopped = self.get("StoppedEvent")
        self.client.stack_trace(stopped.threadId)
        return stopped.reason, stopped.threadId, self.get("StackTraceResponse").stackFrames[0]

    def value(self, expression, frame, context="watch"):
        self.client.evaluate(expression, frame.id, context=context)
        return self.get("EvaluateResponse").result


@pytest.fixture
def editor(mended_client):
    opened = Editor()
    with opened.process:
        yield opened
        opened.client.disconnect()
        opened.get("Disconnected")
    assert opened.process.returncode == 0


def test_an_editor_steps_back_from_a_finding(editor, tmp_path):
    module = tmp_path / "gather.ptx"
    module.write_text(GATHER)
    client = editor.client
    editor.launch(tmp_path, "gather.ptx", "--block", "8", "--arg", "data=u32:6")
    client.set_breakpoints({"path": str(module)}, [{"line": 10, "condition": "threadIdx.x == 3"}, {"line": 99}])
    assert [each.verified for each in editor.get("SetBreakpointsResponse").breakpoints] == [True, False]
    client.configuration_done()
    reason, thread, frame = editor.stop()
    assert (reason, frame.source.path, frame.line, editor.value("%i", frame)) == ("breakpoint", str(module), 10, "3")

    client.continue_(thread)
    assert "out-of-bounds write" in editor.get("OutputEvent").output
    reason, thread, frame = editor.stop()
    assert (reason, frame.line) == ("exception", 11)
    client.threads()
    assert [each.id for each in editor.get("ThreadsResponse").threads] == [thread]
    client.scopes(frame.id)
    client.variables(editor.get("ScopesResponse").scopes[0].variablesReference)
    registers = {each.name: each.value for each in editor.get("VariablesResponse").variables}
    assert registers["%i"] == "6"
    assert registers["%at"].endswith("<data+24>")

    client.step_back(thread)
    reason, thread, frame = editor.stop()
    assert (reason, frame.line) == ("step", 10)
    assert editor.value("%at", frame).endswith("<data>")
    assert "lane 7      7" in editor.value("lanes %i", frame, "repl")

    client.reverse_continue(thread)
    reason, thread, frame = editor.stop()
    assert (reason, frame.line) == ("entry", 8)


def test_an_editor_pauses_an_endless_loop_after_bad_requests(editor, tmp_path):
    (tmp_path / "count.ptx").write_text(ENDLESS)
    client = editor.client
    client.send_request("launch", {"args": ["--colour"]})
    assert "--colour" in editor.get("ErrorResponse").message
    editor.launch(tmp_path, "count.ptx")
    client.send_request("stackTrace", {"threadId": "first"})
    editor.get("ErrorResponse")
    client.configuration_done()
    editor.get("ConfigurationDone")
    client.pause(1)
    reason, _, frame = editor.stop()
    assert reason == "pause"
    assert frame.line in (6, 8, 9)
