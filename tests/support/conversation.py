"""Small requests to a model."""

from truegreen.models import Message, Request, ToolSpec

KEY = "sk-test-0123456789"
WRITE = ToolSpec(
    name="write_file",
    description="Write a file.",
    parameters={
        "type": "object",
        "properties": {
            "path": {"type": "string"},
            "content": {"type": "string"},
            "mode": {"type": "integer"},
        },
        "required": ["path", "content"],
    },
)
FINISH = ToolSpec(
    name="finish", description="Ask the judge.", parameters={"type": "object", "properties": {}}
)
TOOLS = (WRITE, FINISH)
FILE = {"path": "a.py", "content": "x = 1\n"}


def ask(text="Fix it.", **fields):
    first = Message(speaker="user", text=text)
    return Request(**{"role": "coder", "system": "Be exact.", "messages": (first,), "tools": TOOLS} | fields)


def go_on(request, reply):
    """The next request, with an answer to each of the reply's calls."""
    answers = [Message(speaker="tool", text="it worked", answers=call) for call in reply.message.calls]
    faults = [Message(speaker="user", text=fault) for fault in reply.faults]
    return request.model_copy(update={"messages": (*request.messages, reply.message, *answers, *faults)})
