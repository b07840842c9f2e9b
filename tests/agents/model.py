"""A model's API in three dialects. It asks for each of `commands` in turn, and then says a text."""

import json
import typing

from harness.servers import Handler

LAST_WORDS = "The script has ended."


class Write(typing.NamedTuple):
    """A step that uses the agent's own tool for files, where a string is one for its shell."""

    path: str
    line: str


class Messages:
    """Anthropic's."""

    @staticmethod
    def shell(request):
        return next((tool["name"] for tool in request.get("tools", [])
                     if tool.get("name", "").lower() == "bash"), None)

    @staticmethod
    def results(request):
        return [part for message in request["messages"] if isinstance(message["content"], list)
                for part in message["content"] if part["type"] == "tool_result"]

    @staticmethod
    def events(tool, command, number):
        arguments = {"command": command, "description": "A step"}
        if isinstance(command, Write):
            tool, key = {"Bash": ("Write", "file_path"), "bash": ("write", "filePath")}[tool]
            arguments = {key: command.path, "content": f"{command.line}\n"}
        if command:
            block = {"type": "tool_use", "id": f"call_{number}", "name": tool, "input": {}}
            delta = {"type": "input_json_delta", "partial_json": json.dumps(arguments)}
        else:
            block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": LAST_WORDS}
        usage = {"input_tokens": 1, "output_tokens": 1}
        return [
            {"type": "message_start", "message": {
                "id": f"message_{number}", "type": "message", "role": "assistant", "model": "m",
                "content": [], "usage": usage}},
            {"type": "content_block_start", "index": 0, "content_block": block},
            {"type": "content_block_delta", "index": 0, "delta": delta},
            {"type": "content_block_stop", "index": 0},
            {"type": "message_delta", "usage": usage,
             "delta": {"stop_reason": "tool_use" if command else "end_turn"}},
            {"type": "message_stop"},
        ]


class Responses:
    """OpenAI's."""

    @staticmethod
    def shell(request):
        return "exec_command"

    @staticmethod
    def results(request):
        return [item for item in request["input"] if item.get("type") == "function_call_output"]

    @staticmethod
    def events(tool, command, number):
        if isinstance(command, Write):
            command = (f"apply_patch <<'END'\n*** Begin Patch\n*** Add File: {command.path}\n"
                       f"+{command.line}\n*** End Patch\nEND")
        if command:
            item = {"type": "function_call", "call_id": f"call_{number}", "name": tool,
                    "arguments": json.dumps({"cmd": command, "yield_time_ms": 30000})}
        else:
            item = {"type": "message", "role": "assistant",
                    "content": [{"type": "output_text", "text": LAST_WORDS}]}
        response = {"id": f"response_{number}"}
        return [{"type": "response.created", "response": response},
                {"type": "response.output_item.done", "item": item},
                {"type": "response.completed", "response": response}]


class Contents:
    """Google's."""

    @staticmethod
    def shell(request):
        return "run_shell_command" if request.get("tools") else None

    @staticmethod
    def results(request):
        return [part for content in request["contents"] for part in content["parts"]
                if "functionResponse" in part]

    @staticmethod
    def events(tool, command, number):
        call = {"functionCall": {"name": tool, "args": {"command": command}}}
        if isinstance(command, Write):
            call["functionCall"] = {"name": "write_file", "args": {
                "file_path": command.path, "content": f"{command.line}\n"}}
        return [{"candidates": [{"finishReason": "STOP", "content": {
            "role": "model", "parts": [call if command else {"text": LAST_WORDS}]}}]}]


DIALECTS = {"/messages": Messages, "/responses": Responses, ":streamGenerateContent": Contents}


class Model(Handler):
    """Give the server `commands`. Its `results` become what the agent reported of each, as JSON,
    and its `prompt` the whole of the last request."""

    def do_GET(self):
        self.reply(b"{}", 404, "application/json")

    do_HEAD = do_GET

    def do_POST(self):
        body = self.read_body()
        dialect = next((dialect for ending, dialect in DIALECTS.items()
                        if self.path.partition("?")[0].endswith(ending)), None)
        if not dialect:
            return self.do_GET()

        request = json.loads(body)
        # A request with no shell is a side matter, such as finding a title.
        tool, results = dialect.shell(request), dialect.results(request)
        if tool:
            self.server.results = [json.dumps(result) for result in results]
            self.server.prompt = body.decode()
        left = self.server.commands[len(results):] if tool else []
        stream = "".join(
            (f"event: {event['type']}\n" if "type" in event else "")
            + f"data: {json.dumps(event)}\n\n"
            for event in dialect.events(tool, left[0] if left else None, len(results)))
        self.reply(stream.encode(), kind="text/event-stream")
