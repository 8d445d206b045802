"""A 2026-07-28 server on fastmcp. Its tools ask by returning `input_required`, and then repeat the answer."""

import mcp_types as types
from fastmcp import Context, FastMCP

server = FastMCP("travel")

STATE = "asked once"


def ask(context: Context, question: types.InputRequest) -> str | types.InputRequiredResult:
    if context.input_responses is None:
        return types.InputRequiredResult(input_requests={"only": question}, request_state=STATE)
    if context.request_state != STATE:
        raise ValueError(f"the state came back as {context.request_state!r}")
    return context.input_responses["only"].model_dump_json(by_alias=True, exclude_none=True)


@server.tool
def fare(nights: int, rate: int) -> int:
    """The price of a stay."""
    return nights * rate


@server.tool
def book(context: Context) -> str | types.InputRequiredResult:
    """Ask the user who travels."""
    schema = {"type": "object", "properties": {"name": {"type": "string"}}, "required": ["name"]}
    form = types.ElicitRequestFormParams(message="Who travels?", requested_schema=schema)
    return ask(context, types.ElicitRequest(params=form))


@server.tool
def suggest(prompt: str, context: Context) -> str | types.InputRequiredResult:
    """Ask the agent's model, even if the client has not offered it."""
    message = types.SamplingMessage(role="user", content=types.TextContent(text=prompt))
    params = types.CreateMessageRequestParams(messages=[message], max_tokens=20)
    return ask(context, types.CreateMessageRequest(params=params))


@server.tool
def folders(context: Context) -> str | types.InputRequiredResult:
    """Ask for the agent's roots."""
    return ask(context, types.ListRootsRequest())


@server.tool
async def search(steps: int, context: Context) -> str:
    """Report progress."""
    for step in range(1, steps + 1):
        await context.report_progress(step, steps)
    return "found"


@server.prompt
def plan(city: str) -> str:
    return f"Plan a day in {city}."


@server.resource("travel://cities")
def cities() -> str:
    return "Oslo, Porto"


@server.resource("travel://guides/{city}")
def guide(city: str) -> str:
    return f"A guide to {city}"


if __name__ == "__main__":
    server.run("http", host="127.0.0.1", port=0, show_banner=False)
