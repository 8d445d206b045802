"""A task tracker's REST API, with 120 tasks of about 2 KB each."""

import json
import random
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit

from harness import Json

TASKS = 120
PAGE = 15
TODAY = "2026-03-01"
WORDS = "review the billing export before release and tell support about each customer whose invoice changed"


def make_task(number: int) -> Json:
    chance = random.Random(number)

    def words(count: int) -> str:
        return " ".join(chance.choices(WORDS.split(), k=count))

    def person() -> Json:
        user = chance.randrange(12)
        return {"id": user, "login": f"user-{user}", "email": f"user-{user}@example.com"}

    comments = [{"id": number * 10 + index, "author": person(), "text": words(30)} for index in range(4)]
    return {
        "id": number,
        "title": words(5),
        "notes": words(110),
        "due": f"2026-{2 if number % 12 == 0 else 4:02}-{chance.randint(1, 28):02}",
        "assignee": person(),
        "tags": chance.sample(WORDS.split(), 3),
        "comments": comments,
    }


def description() -> Json:
    def answering(name: str, summary: str, schema: Json, **more: object) -> Json:
        response = {"description": "", "content": {"application/json": {"schema": schema}}}
        return {"operationId": name, "summary": summary, "responses": {"200": response}, **more}

    def schema_of(value: object) -> Json:
        if isinstance(value, dict):
            members = {key: schema_of(member) for key, member in value.items()}
            return {"type": "object", "properties": members, "required": list(members)}
        if isinstance(value, list):
            return {"type": "array", "items": schema_of(value[0])}
        return {"type": "integer" if isinstance(value, int) else "string"}

    def number(name: str, place: str) -> list[Json]:
        return [{"name": name, "in": place, "required": True, "schema": {"type": "integer"}}]

    page = schema_of([{"id": 0, "title": ""}])
    body = {"content": {"application/json": {"schema": schema_of({"text": ""})}}}
    listing = answering(
        "list", f"List {PAGE} tasks. Pages start at 1.", page, parameters=number("page", "query")
    )
    getting = answering("get", "Get a task.", schema_of(make_task(0)), parameters=number("id", "path"))
    writing = answering("report", "File a report.", schema_of({"id": 0}), requestBody=body)
    paths = {"/tasks": {"get": listing}, "/tasks/{id}": {"get": getting}, "/reports": {"post": writing}}
    return {"openapi": "3.1.0", "paths": paths}


@contextmanager
def start_tracker() -> Iterator[Json]:
    """Gives the server's `rest` settings."""
    tasks = [make_task(number) for number in range(TASKS)]

    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"
        disable_nagle_algorithm = True

        def do_GET(self) -> None:
            address = urlsplit(self.path)
            if address.path == "/tasks":
                start = (int(parse_qs(address.query)["page"][0]) - 1) * PAGE
                self.answer(
                    [{"id": task["id"], "title": task["title"]} for task in tasks[start : start + PAGE]]
                )
            else:
                self.answer(tasks[int(address.path.removeprefix("/tasks/"))])

        def do_POST(self) -> None:
            self.rfile.read(int(self.headers["Content-Length"]))
            self.answer({"id": 1})

        def answer(self, value: object) -> None:
            body = json.dumps(value, separators=(",", ":")).encode()
            self.send_response(200)
            self.send_header("Content-Type", "application/json")
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *_: object) -> None:
            pass

    class Listener(ThreadingHTTPServer):
        request_queue_size = 64

    with Listener(("127.0.0.1", 0), Handler) as listener:
        threading.Thread(target=listener.serve_forever).start()
        try:
            yield {
                "document": json.dumps(description()),
                "base_url": f"http://127.0.0.1:{listener.server_port}",
            }
        finally:
            listener.shutdown()
