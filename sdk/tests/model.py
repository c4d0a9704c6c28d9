"""A model service for Claude Code that follows a script. It prints its address, and ends with its input.

Usage: model.py SCRIPT SHOWN. SCRIPT is a JSON list of turns, each a list of [tool, input]. The latest request
that offered tools is kept in the file SHOWN. A subagent is told where its part is: `Start at turn N`.
"""

import json
import re
import socket
import sys
import threading
import uuid
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

script, shown = json.loads(sys.argv[1]), Path(sys.argv[2])


def events(body):
    request = json.loads(body)
    # Told from the calls that the conversation has, so that a retry gets the same answer.
    turn = max((int(number) + 1 for number in re.findall(r"scripted_(\d+)", body)), default=0)
    if start := re.search(r"Start at turn (\d+)", json.dumps(request["messages"][0])):
        turn = max(turn, int(start[1]))
    calls = script[turn] if request.get("tools") and turn < len(script) else []
    if request.get("tools"):
        shown.write_text(body)
    usage = {"input_tokens": 100, "output_tokens": 10}
    message = {"id": f"msg_{uuid.uuid4().hex}", "role": "assistant", "model": request["model"], "content": []}
    yield "message_start", {"message": {"type": "message", "usage": usage, **message}}
    blocks = [
        (
            {"type": "tool_use", "id": f"toolu_scripted_{turn}_{index}", "name": tool, "input": {}},
            {"type": "input_json_delta", "partial_json": json.dumps(input)},
        )
        for index, (tool, input) in enumerate(calls)
    ] or [({"type": "text", "text": ""}, {"type": "text_delta", "text": "done"})]
    for index, (block, delta) in enumerate(blocks):
        yield "content_block_start", {"index": index, "content_block": block}
        yield "content_block_delta", {"index": index, "delta": delta}
        yield "content_block_stop", {"index": index}
    yield "message_delta", {"delta": {"stop_reason": "tool_use" if calls else "end_turn"}, "usage": usage}
    yield "message_stop", {}


class Model(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"])).decode()
        if not self.path.partition("?")[0].endswith("/messages"):
            return self.send_error(404)
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        for name, event in events(body):
            self.wfile.write(f"event: {name}\ndata: {json.dumps({'type': name, **event})}\n\n".encode())

    def log_message(self, *_):
        pass


if [name for _, name in socket.if_nameindex()] != ["lo"]:
    sys.exit("a real agent runs only where there is no network but loopback; use .ci/test-sdk")
server = ThreadingHTTPServer(("127.0.0.1", 0), Model)
threading.Thread(target=server.serve_forever, daemon=True).start()
print(f"http://127.0.0.1:{server.server_port}", flush=True)
sys.stdin.read()
